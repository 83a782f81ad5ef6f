//! Machine instructions and registers beside CUDA C++.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::{root, sass, target_dir};

/// Their run-time loops are unrolled differently, so a count says little.
const LOOPING: [&str; 4] = ["histogram", "matmul", "scale_grid_stride", "softmax"];

/// Prints the table, and draws the chart.
pub fn run() -> Result<()> {
    let (ours, twins) = sass::examples_and_twins(&target_dir("bench")?)?;
    super::table_head(&["Kernel", "Instructions", "Twin", "Ratio", "Registers", "Twin"]);
    let mut bars = vec![];
    for (name, kernel) in &ours {
        let (twin, looping) = (&twins[name], LOOPING.contains(&name.as_str()));
        let (count, twin_count) = (kernel.instructions.len(), twin.instructions.len());
        let (ratio, mark) = (count as f64 / twin_count as f64, if looping { " (loop)" } else { "" });
        println!(
            "| `{name}`{mark} | {count} | {twin_count} | {ratio:.2} | {} | {} |",
            kernel.registers, twin.registers
        );
        if !looping {
            bars.push((ratio, name.as_str(), format!("{count} / {twin_count}")));
        }
    }
    bars.sort_by(|a, b| b.0.total_cmp(&a.0));
    draw(&bars)
}

fn draw(bars: &[(f64, &str, String)]) -> Result<()> {
    let path = root().join("docs/instructions.svg");
    let area = SVGBackend::new(&path, (720, 90 + 24 * bars.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("sm_90 instructions, as a share of the CUDA C++ twin's (fewer is better)", ("sans-serif", 19))
        .margin(12)
        .margin_left(110)
        .x_label_area_size(24)
        .build_cartesian_2d(0.0..1.3, 0.0..bars.len() as f64)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_labels(7)
        .x_label_formatter(&|share| format!("{:.0}%", 100.0 * share))
        .draw()?;
    let text = |side| TextStyle::from(("sans-serif", 15)).pos(Pos::new(side, VPos::Center));
    for (row, (ratio, name, counts)) in bars.iter().enumerate() {
        let (row, plot) = (row as f64, chart.plotting_area());
        plot.draw(&Rectangle::new([(0.0, row + 0.15), (*ratio, row + 0.85)], RGBColor(44, 110, 170).filled()))?;
        plot.draw(
            &(EmptyElement::at((0.0, row + 0.5)) + Text::new(counts.clone(), (6, 0), text(HPos::Left).color(&WHITE))),
        )?;
        let (x, y) = chart.backend_coord(&(0.0, row + 0.5));
        area.draw_text(name, &text(HPos::Right), (x - 6, y))?;
    }
    chart.plotting_area().draw(&PathElement::new([(1.0, 0.0), (1.0, bars.len() as f64)], BLACK))?;
    Ok(area.present()?)
}

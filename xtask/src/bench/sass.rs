//! Machine instructions and registers beside CUDA C++.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::cost::Cost;
use crate::{root, sass, target_dir};

/// Prints the table, and draws the chart.
pub fn run() -> Result<()> {
    let pairs = sass::beside_twins(&target_dir("bench")?)?;
    super::table_head(&["Kernel", "Cost", "By", "Instructions", "Twin", "Registers", "Twin"]);
    let mut bars = vec![];
    for (name, (ours, twin)) in &pairs {
        let Cost { ratio, by_loops } = Cost::of(ours, twin);
        let (count, twin_count, by) =
            (ours.instructions.len(), twin.instructions.len(), if by_loops { "loops" } else { "total" });
        println!("| `{name}` | {ratio:.2} | {by} | {count} | {twin_count} | {} | {} |", ours.registers, twin.registers);
        bars.push((ratio, name.as_str(), format!("{ratio:.2}, by {by}")));
    }
    let mean = bars.iter().map(|bar| bar.0.ln()).sum::<f64>() / bars.len() as f64;
    println!("\nThe geometric mean of {} costs is {:.2}.", bars.len(), mean.exp());
    bars.sort_by(|a, b| b.0.total_cmp(&a.0));
    draw(&bars)
}

fn draw(bars: &[(f64, &str, String)]) -> Result<()> {
    let path = root().join("docs/instructions.svg");
    let area = SVGBackend::new(&path, (720, 90 + 21 * bars.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("sm_90 instructions for the same work, beside CUDA C++ (less is better)", ("sans-serif", 19))
        .margin(12)
        .margin_left(140)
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

//! Each example's launch, arguments and reference.

use anyhow::Result;
use example_kernels::{cluster, elementwise, histogram, images, matmul, permute, softmax, sort, sums};
use threadgrid::index::{self, IndexMap, Layout, Order, Pitched};
use threadgrid::{Global, Input, Target};

use crate::job::Argument::{Input as In, TwinLayout};
use crate::job::{Job, OUT, Shape, Visitor, bytes, entry, value};
use crate::samples::{Size, floats, random};
use crate::value::Tolerance::{Exact, Relative};

pub fn visit(size: Size, target: Target, visitor: &mut impl Visitor) -> Result<()> {
    let len = size.pick(100_003, 1 << 26);
    elementwise(len, visitor)?;
    images(size.pick((301, 217), (8192, 8192)), visitor)?;
    sums(len, target, visitor)?;
    matmul(size.pick(80, 4096), visitor)?;
    histogram(size.pick(len, 4 * len), size.pick(7, 2048), visitor)?;
    softmax(size.pick((700, 31), (4096, 16_384)), visitor)?;
    sort(len, visitor)?;
    if target == Target::Nvidia {
        relax(size.pick((3, 2001), (128, 1 << 26)), visitor)?;
    }
    permutes(size.pick([5, 7, 3, 11, 13], [37, 41, 43, 47, 45]), visitor)
}

fn elementwise(n: usize, visitor: &mut impl Visitor) -> Result<()> {
    let (a, x, y) = (2.5_f32, floats(n), floats(n));
    visitor.visit(&Job {
        shape: Shape::new((n.div_ceil(256 * 15) as u32, 5, 3), (16, 4, 4)),
        inputs: &[],
        outputs: &[&vec![u64::MAX; n]],
        entry: entry("flat_index", [OUT, value(n)]),
        kernel: Some(&elementwise::flat_index),
        twins: vec![entry("flat_index", [OUT, value(n)])],
        reference: &|| (0..n as u64).collect(),
        tolerance: Exact,
    })?;
    visitor.visit(&Job {
        shape: Shape::line(n),
        inputs: &[bytes(&x)],
        outputs: &[&y],
        entry: entry("saxpy", [value(a), In(0), value(n), OUT]),
        kernel: Some(&|y| elementwise::saxpy(a, &x, y)),
        twins: vec![entry("saxpy", [value(a), In(0), OUT, value(n)])],
        reference: &|| x.iter().zip(&y).map(|(x, y)| a.mul_add(*x, *y)).collect(),
        tolerance: Exact,
    })?;
    visitor.visit(&Job {
        shape: Shape::line(n / 11),
        inputs: &[],
        outputs: &[&x],
        entry: entry("scale_grid_stride", [value(-1_f32), OUT, value(n)]),
        kernel: Some(&|x| elementwise::scale_grid_stride(-1.0, x)),
        twins: vec![entry("scale_grid_stride", [value(-1_f32), OUT, value(n)])],
        reference: &|| x.iter().map(|x| -x).collect(),
        tolerance: Exact,
    })
}

fn relax((blocks, n): (u32, usize), visitor: &mut impl Visitor) -> Result<()> {
    const STEPS: u32 = 5;
    let (cells, call) = (floats(n), || entry("relax", [OUT, value(n), value(STEPS)]));
    visitor.visit(&Job {
        shape: Shape { is_cooperative: true, ..Shape::new(blocks, 256) },
        inputs: &[],
        outputs: &[&cells],
        entry: call(),
        kernel: Some(&|cells| example_kernels::relax::relax(cells, STEPS)),
        twins: vec![call()],
        reference: &|| {
            let mut cells = cells.clone();
            for i in (0..STEPS as usize).flat_map(|step| (1 + step % 2..n - 1).step_by(2)) {
                cells[i] = 0.5 * (cells[i - 1] + cells[i + 1]);
            }
            cells
        },
        tolerance: Exact,
    })
}

fn rows(out: Global<f32>, layout: Pitched) -> threadgrid::Global2D<f32> {
    out.with_layout(layout).expect("the output has that size")
}

fn images((width, height): (u32, u32), visitor: &mut impl Visitor) -> Result<()> {
    let (wide, tall, w, h) =
        (Pitched::dense(width, height), Pitched::dense(height, width), width as usize, height as usize);
    let (pixels, blank) = (floats(w * h), vec![-1.0; w * h]);
    let image = Input::new(&pixels).with_layout(wide)?;
    let mean = |i: usize| 0.2 * (pixels[i] + pixels[i - 1] + pixels[i + 1] + pixels[i - w] + pixels[i + w]);
    let interior = |i: usize| (1..w - 1).contains(&(i % w)) && (1..h - 1).contains(&(i / w));
    visitor.visit(&Job {
        shape: Shape::new((width.div_ceil(32), height.div_ceil(8)), (32, 8)),
        inputs: &[bytes(&pixels)],
        outputs: &[&blank],
        entry: entry("stencil", [In(0), value(wide), OUT]),
        kernel: Some(&|out| images::stencil(image, rows(out, wide))),
        twins: vec![entry("stencil", [In(0), OUT, value(width), value(height)])],
        reference: &|| (0..w * h).map(|i| if interior(i) { mean(i) } else { blank[i] }).collect(),
        tolerance: Exact,
    })?;
    visitor.visit(&Job {
        shape: Shape::new((width.div_ceil(32), height.div_ceil(32)), (32, 8)),
        inputs: &[bytes(&pixels)],
        outputs: &[&blank],
        entry: entry("transpose", [In(0), value(wide), OUT, value(tall)]),
        kernel: Some(&|out| images::transpose(image, rows(out, tall))),
        twins: vec![entry("transpose", [In(0), OUT, value(width), value(height)])],
        reference: &|| (0..w * h).map(|i| pixels[i % h * w + i / h]).collect(),
        tolerance: Exact,
    })
}

fn sums(n: usize, target: Target, visitor: &mut impl Visitor) -> Result<()> {
    type Sum = fn(&[f32], Global<f32>);
    let input = floats(n);
    let clustered = Shape { cluster: 4.into(), ..Shape::line(n.next_multiple_of(1024)) };
    for (name, kernel, group, shape) in [
        ("tree_sum", sums::tree_sum as Sum, 256, Shape::line(n)),
        ("warp_sum", sums::warp_sum, target.warp_size(), Shape::line(n)),
        ("block_sum", sums::block_sum, 256, Shape::line(n)),
        ("cluster_sum", cluster::cluster_sum, 1024, clustered),
    ] {
        visitor.visit(&Job {
            shape,
            inputs: &[bytes(&input)],
            outputs: &[&vec![-1.0; n.div_ceil(group)]],
            entry: entry(name, [In(0), value(n), OUT, value(n.div_ceil(group))]),
            kernel: Some(&|out| kernel(&input, out)),
            twins: vec![entry(name, [In(0), OUT, value(n)])],
            reference: &|| {
                input.chunks(group).map(|chunk| chunk.iter().map(|&x| f64::from(x)).sum::<f64>() as f32).collect()
            },
            tolerance: Relative(1e-5),
        })?;
    }

    let input = random(n, |rng| rng.u32(..));
    let scan = |chunk: &[u32]| -> Vec<u32> {
        let mut sum = 0_u32;
        let add = |x: &u32| {
            sum = sum.wrapping_add(*x);
            sum
        };
        chunk.iter().map(add).collect()
    };
    visitor.visit(&Job {
        shape: Shape::line(n),
        inputs: &[bytes(&input)],
        outputs: &[&vec![0; n]],
        entry: entry("block_scan", [In(0), value(n), OUT]),
        kernel: Some(&|out| sums::block_scan(&input, out)),
        twins: vec![entry("block_scan", [In(0), OUT, value(n)])],
        reference: &|| input.chunks(256).flat_map(scan).collect(),
        tolerance: Exact,
    })
}

fn matmul(side: u32, visitor: &mut impl Visitor) -> Result<()> {
    let (n, square) = (side as usize, Pitched::dense(side, side));
    let (a, b) = (floats(n * n), floats(n * n));
    let views = (Input::new(&a).with_layout(square)?, Input::new(&b).with_layout(square)?);
    visitor.visit(&Job {
        shape: Shape::new((side / 16, side / 16), (16, 16)),
        inputs: &[bytes(&a), bytes(&b)],
        outputs: &[&vec![-1.0; n * n]],
        entry: entry("matmul", [In(0), value(square), In(1), value(square), OUT, value(square)]),
        kernel: Some(&|c| matmul::matmul(views.0, views.1, rows(c, square))),
        twins: vec![entry("matmul", [In(0), In(1), OUT, value(side)])],
        reference: &|| {
            (0..n * n).map(|i| (0..n).fold(0.0, |sum, k| a[i / n * n + k].mul_add(b[k * n + i % n], sum))).collect()
        },
        tolerance: Exact,
    })
}

fn histogram(n: usize, blocks: u32, visitor: &mut impl Visitor) -> Result<()> {
    let input = random(n, |rng| rng.u8(..));
    visitor.visit(&Job {
        shape: Shape::new(blocks, 256),
        inputs: &[bytes(&input)],
        outputs: &[&[0_u32; 256]],
        entry: entry("histogram", [In(0), value(n), OUT, value(256_usize)]),
        kernel: Some(&|bins| histogram::histogram(&input, bins)),
        twins: vec![entry("histogram", [In(0), OUT, value(n)])],
        reference: &|| {
            let mut bins = vec![0; 256];
            for &byte in &input {
                bins[usize::from(byte)] += 1;
            }
            bins
        },
        tolerance: Exact,
    })
}

fn softmax((width, height): (u32, u32), visitor: &mut impl Visitor) -> Result<()> {
    let layout = Pitched::dense(width, height);
    let scores = random(layout.width() * layout.height(), |rng| 100.0 + 8.0 * rng.f32());
    let input = Input::new(&scores).with_layout(layout)?;
    let normalise = |row: &[f32]| -> Vec<f32> {
        let weights = || row.iter().map(|&score| f64::from(score).exp());
        let sum: f64 = weights().sum();
        weights().map(|weight| (weight / sum) as f32).collect()
    };
    visitor.visit(&Job {
        shape: Shape::new(height, 256),
        inputs: &[bytes(&scores)],
        outputs: &[&vec![-1.0; scores.len()]],
        entry: entry("softmax", [In(0), value(layout), OUT]),
        kernel: Some(&|out| softmax::softmax(input, rows(out, layout))),
        twins: vec![entry("softmax", [In(0), OUT, value(width)])],
        reference: &|| scores.chunks(layout.width()).flat_map(normalise).collect(),
        tolerance: Relative(1e-5),
    })
}

fn sort(n: usize, visitor: &mut impl Visitor) -> Result<()> {
    let keys = random(n, |rng| rng.u32(..));
    visitor.visit(&Job {
        shape: Shape::line(n),
        inputs: &[],
        outputs: &[&keys],
        entry: entry("bitonic_sort", [OUT, value(n)]),
        kernel: Some(&sort::bitonic_sort),
        twins: vec![entry("bitonic_sort", [OUT, value(n)])],
        reference: &|| {
            let mut sorted = keys.clone();
            sorted.chunks_mut(256).for_each(<[u32]>::sort_unstable);
            sorted
        },
        tolerance: Exact,
    })
}

fn permutes(extents: [usize; 5], visitor: &mut impl Visitor) -> Result<()> {
    // The fastest axis stays, so that the index maths matters more than the memory traffic.
    let layout = Layout::dense(index::Shape::new(extents)?, Order::ColumnMajor).permute([0, 3, 1, 4, 2])?;
    let (n, extents, strides) = (layout.shape().size(), layout.shape().extents(), layout.strides());
    let input = random(n, |rng| rng.u16(..));
    let narrow = Input::new(&input).with_layout(IndexMap::<u32, 5>::new(&layout, Order::ColumnMajor)?)?;
    let wide = Input::new(&input).with_layout(IndexMap::<u64, 5>::new(&layout, Order::ColumnMajor)?)?;

    let twin_layout = TwinLayout([extents, strides].map(|axes| axes.map(|axis| axis as u64).into()));
    let twin = |name, len| entry(name, [In(0), OUT, len, twin_layout.clone()]);
    let source = |mut flat: usize| -> usize {
        let step = |(extent, stride): (usize, usize)| {
            let coordinate = flat % extent;
            flat /= extent;
            coordinate * stride
        };
        extents.into_iter().zip(strides).map(step).sum()
    };
    let job = Job {
        shape: Shape::line(n),
        inputs: &[bytes(&input)],
        outputs: &[&vec![0; n]],
        entry: entry("permute32", [In(0), value(narrow.layout()), OUT]),
        kernel: Some(&|out| permute::permute32(narrow, out)),
        twins: ["permute32", "permute32_plain", "permute31"].map(|name| twin(name, value(n as u32))).into(),
        reference: &|| (0..n).map(|flat| input[source(flat)]).collect(),
        tolerance: Exact,
    };
    visitor.visit(&job)?;
    visitor.visit(&Job {
        entry: entry("permute64", [In(0), value(wide.layout()), OUT]),
        kernel: Some(&|out| permute::permute64(wide, out)),
        twins: ["permute64", "permute64_plain"].map(|name| twin(name, value(n))).into(),
        ..job
    })
}

//! The `threadgrid.*` functions that the AMD backend calls. Each folds to one instruction once inlined.

use std::string::String;
use std::{format, vec::Vec};

use crate::backend::ir::{OPERATIONS, ORDERINGS, SCOPES};

const FIXED: &str = r#"
@threadgrid.launch.array = external addrspace(3) global [0 x i8], align 16

define internal ptr @threadgrid.launch.shared() alwaysinline {
  ; The runtime passes the array's size only to a kernel that still refers to the array.
  call void asm sideeffect "", "s"(ptr addrspace(3) @threadgrid.launch.array)
  ret ptr addrspacecast (ptr addrspace(3) @threadgrid.launch.array to ptr)
}

define internal ptr @threadgrid.implicit.arguments() alwaysinline {
  %constant = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %generic = addrspacecast ptr addrspace(4) %constant to ptr
  ret ptr %generic
}

define internal void @threadgrid.trap() noinline noreturn cold nounwind {
  call void @llvm.trap()
  unreachable
}
"#;

pub fn definitions() -> String {
    let accesses = [8, 16, 32, 64, 128].map(plain_access).concat();
    [FIXED, &accesses, &fence(), &atomic(32, "float"), &atomic(64, "double")].concat()
}

fn plain_access(bits: usize) -> String {
    let align = bits / 8;
    format!(
        "
define internal i{bits} @threadgrid.load.{bits}(ptr %address) alwaysinline {{
  %racy = load i{bits}, ptr %address, align {align}
  %value = freeze i{bits} %racy
  ret i{bits} %value
}}

define internal void @threadgrid.store.{bits}(ptr %address, i{bits} %value) alwaysinline {{
  store i{bits} %value, ptr %address, align {align}
  ret void
}}
"
    )
}

/// A function body that picks by `%choice` and `%scope`. `case` gets a unique prefix for its values.
fn switch(choices: &[&str], case: impl Fn(&str, &str, &str) -> String) -> String {
    let pairs = choices.iter().flat_map(|choice| SCOPES.map(|scope| (choice, scope)));
    let (labels, blocks): (Vec<_>, Vec<_>) = (pairs.enumerate())
        .map(|(nth, (choice, scope))| {
            let code = case(&format!("%v{nth}"), choice, &format!("syncscope(\"{scope}\")"));
            (format!("i32 {nth}, label %case{nth}"), format!("case{nth}:\n  {code}\n"))
        })
        .unzip();
    format!(
        "  %row = mul i32 %choice, {}\n  %case = add i32 %row, %scope\n  switch i32 %case, label %none [{}]\nnone:\n  unreachable\n{}",
        SCOPES.len(),
        labels.join(" "),
        blocks.concat()
    )
}

fn fence() -> String {
    let body = switch(&ORDERINGS, |_, ordering, scope| format!("fence {scope} {ordering}\n  ret void"));
    format!("\ndefine internal void @threadgrid.fence(i32 %choice, i32 %scope) alwaysinline {{\n{body}}}\n")
}

fn atomic(bits: usize, float: &str) -> String {
    let (int, align) = (format!("i{bits}"), bits / 8);
    let body = switch(&OPERATIONS, |v, operation, scope| {
        let relaxed = format!("{scope} monotonic, align {align}");
        let code = match operation {
            "load" => format!("{v} = load atomic {int}, ptr %address {relaxed}"),
            "store" => return format!("store atomic {int} %operand, ptr %address {relaxed}\n  ret {int} 0"),
            "cmpxchg" => format!(
                "{v}.pair = cmpxchg ptr %address, {int} %expected, {int} %operand {scope} monotonic monotonic, align {align}\n  \
                 {v} = extractvalue {{{int}, i1}} {v}.pair, 0"
            ),
            "fadd" => format!(
                "{v}.in = bitcast {int} %operand to {float}\n  \
                 {v}.out = atomicrmw fadd ptr %address, {float} {v}.in {relaxed}\n  \
                 {v} = bitcast {float} {v}.out to {int}"
            ),
            _ => format!("{v} = atomicrmw {operation} ptr %address, {int} %operand {relaxed}"),
        };
        format!("{code}\n  ret {int} {v}")
    });
    format!(
        "\ndefine internal {int} @threadgrid.atomic.{bits}(ptr %address, i32 %choice, i32 %scope, {int} %operand, {int} %expected) \
         alwaysinline {{\n{body}}}\n"
    )
}

//! Says in LLVM IR what this compiler cannot: convergence, shared memory and by-value parameters.

use core::fmt::Write;
use std::string::String;
use std::{format, vec::Vec};

const SHARED_SECTION: &str = ", section \"threadgrid.shared\"";

pub fn rewrite(ir: &str) -> String {
    let (mut lines, mut entries, mut shared) = (String::new(), String::new(), Vec::new());
    for line in ir.lines().filter(|line| !(line.starts_with("declare ") && line.contains(" @threadgrid."))) {
        let line = if line.starts_with('@') && line.contains(SHARED_SECTION) {
            shared.extend(line.split_once(" = ").map(|(name, _)| name));
            line.replace(SHARED_SECTION, "").replace("addrspace(1)", "addrspace(3)").replace("zeroinitializer", "undef")
        } else if let Some(signature) = line.strip_prefix("define amdgpu_kernel void ") {
            let (body, entry) = split_entry(signature);
            entries += &entry;
            convergent(&body)
        } else if let Some(rest) = line.strip_prefix("define weak_odr ") {
            // Nothing outside can call it, and LLVM may then drop it.
            convergent(&format!("define internal {}", rest.trim_start_matches("hidden ")))
        } else if line.starts_with("define ") || is_call(line) {
            convergent(line)
        } else {
            line.into()
        };
        lines.extend([&line, "\n"]);
    }
    // Rust reaches a static through `addrspacecast (ptr addrspace(1) @name to ptr)`.
    for name in shared {
        lines = lines.replace(&format!("addrspace(1) {name} "), &format!("addrspace(3) {name} "));
    }
    lines + &entries
}

fn is_call(line: &str) -> bool {
    let instruction = line.strip_prefix("  ").map(|line| line.split_once(" = ").map_or(line, |(_, value)| value));
    instruction.is_some_and(|text| text.starts_with("call ") || text.starts_with("tail call "))
        && !line.contains(" @llvm.")
}

/// Marks a function or a call, so that LLVM never copies it into a divergent branch. LLVM takes the
/// mark off again wherever it finds no barrier or warp operation within.
fn convergent(line: &str) -> String {
    let (signature, rest) = line.split_at(line.rfind(')').map_or(0, |end| end + 1));
    match rest.strip_prefix(" unnamed_addr") {
        Some(rest) => format!("{signature} unnamed_addr convergent{rest}"),
        None => format!("{signature} convergent{rest}"),
    }
}

/// From `@name(parameters) attributes {`, the header of a plain function for the body, and a kernel that calls it.
///
/// rustc passes a struct to a kernel as a pointer to a copy. A launch passes the struct itself, so
/// the new kernel makes that copy.
fn split_entry(signature: &str) -> (String, String) {
    let (name, rest) = signature.split_once('(').unwrap_or_default();
    let (parameters, attributes) = rest.rsplit_once(')').unwrap_or_default();
    let body = format!("@\"{}.body\"", name.trim_matches(['@', '"']));
    let (mut declared, mut copies, mut passed) = (Vec::new(), String::new(), Vec::new());
    // Commas also separate the items of `captures(..)`, but only a parameter's end has its `%name`.
    let mut start = 0;
    for (nth, (at, _)) in parameters.match_indices(" %").enumerate() {
        let parameter = parameters[start..at].trim_start();
        start = parameters[at..].find(',').map_or(parameters.len(), |comma| at + comma + 1);
        let number_after = |key| parameter.split_once(key).and_then(|(_, rest)| rest.split([' ', ')']).next());
        if let Some(size) = number_after("dereferenceable(") {
            let align = number_after(" align ").unwrap_or("1");
            declared.push(format!("ptr addrspace(4) byref([{size} x i8]) align {align} %given{nth}"));
            let _ = write!(
                copies,
                "  %copy{nth} = alloca [{size} x i8], align {align}, addrspace(5)\n  \
                 %p{nth} = addrspacecast ptr addrspace(5) %copy{nth} to ptr\n  \
                 call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) %copy{nth}, ptr addrspace(4) %given{nth}, i64 {size}, i1 false)\n"
            );
            passed.push(format!("ptr %p{nth}"));
        } else if let Some(attributes) = parameter.strip_prefix("ptr") {
            declared.push(format!("ptr addrspace(1){attributes} %given{nth}"));
            let _ = writeln!(copies, "  %p{nth} = addrspacecast ptr addrspace(1) %given{nth} to ptr");
            passed.push(format!("ptr %p{nth}"));
        } else {
            declared.push(format!("{parameter} %p{nth}"));
            passed.push(format!("{parameter} %p{nth}"));
        }
    }
    let (declared, passed) = (declared.join(", "), passed.join(", "));
    let entry = format!(
        "define protected amdgpu_kernel void {name}({declared}) convergent nounwind \"uniform-work-group-size\"=\"true\" {{\n\
         {copies}  call void {body}({passed}) alwaysinline convergent\n  ret void\n}}\n"
    );
    (format!("define internal void {body}({parameters}){attributes}"), entry)
}

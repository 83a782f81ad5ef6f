//! The profile's rules, on one warp of hand-written PTX.

mod support;

use support::{line, module};
use threadgrid_emulator::profile::{Counts, Pattern, html};
use threadgrid_emulator::{Device, Launch, Profile};

fn profile_of(ptx: &str, launch: &Launch) -> Profile {
    let (mut device, mut profile) = (Device::new(), Profile::default());
    let (module, out) = (device.load(ptx).unwrap(), device.allocate(1 << 13).unwrap());
    device.profile(module.kernel("test").unwrap(), launch, &[&out.to_le_bytes()], &mut profile).unwrap();
    profile
}

/// Each lane makes `access` at `%d0`, which is `stride` bytes past the lane before.
fn strided(base: &str, stride: u32, access: &str) -> (Counts, Option<Pattern>) {
    let body =
        format!(".local .align 4 .b8 own[8]; mov.u64 %d0, {base}; mad.wide.u32 %d0, %tid_x, {stride}, %d0;\n{access};");
    let profile = profile_of(&module(".shared .align 16 .b8 tile[8192];", &body), &line(1, 32));
    let [line] = profile.lines()[..] else { panic!("{profile}") };
    (line.counts, line.pattern())
}

#[test]
fn a_global_request_takes_each_sector_that_it_touches() {
    for (stride, access, sectors, used, pattern) in [
        (4, "ld.global.b32 %r0, [%d0]", 4, 128, None),
        (4, "ld.global.b32 %r0, [%d0+4]", 5, 128, Some(Pattern::Unaligned)),
        (8, "st.global.b32 [%d0], 1", 8, 128, Some(Pattern::ShortStride(8))),
        (128, "ld.b32 %r0, [%d0]", 32, 128, Some(Pattern::LongStride(128))),
        (0, "ld.global.b32 %r0, [%d0]", 1, 4, None),
        (16, "st.global.v4.b32 [%d0], {%r0, %r1, %r2, %r3}", 16, 512, None),
        (1, "ld.global.b64 %d0, [%out]", 1, 8, None),
    ] {
        let (counts, found) = strided("%out", stride, access);
        assert_eq!(
            (counts.global_requests, counts.sectors, counts.used_bytes, found),
            (1, sectors, used, pattern),
            "{access}"
        );
    }
}

#[test]
fn a_shared_request_takes_a_pass_for_each_word_in_its_fullest_bank() {
    let (word, pair, quad) =
        ("ld.shared.b32 %r0, [%d0]", "ld.shared.b64 %d1, [%d0]", "ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%d0]");
    for (stride, access, passes, least, pattern) in [
        (128, word, 32, 1, Some(Pattern::BankStride(128))),
        (132, word, 1, 1, None),
        (0, word, 1, 1, None),
        (8, word, 2, 1, Some(Pattern::ShortStride(8))),
        (1, "st.shared.b8 [%d0], 1", 1, 1, None),
        (8, pair, 2, 2, None),
        (16, quad, 4, 4, None),
        (32, quad, 8, 4, Some(Pattern::BankStride(32))),
        (128, "cvta.shared.u64 %d0, %d0; ld.b32 %r0, [%d0]", 32, 1, Some(Pattern::BankStride(128))),
    ] {
        let (counts, found) = strided("tile", stride, access);
        assert_eq!((counts.passes, counts.least_passes, found), (passes, least, pattern), "{access} at {stride}");
    }
}

#[test]
fn the_blocks_of_a_cluster_have_banks_of_their_own() {
    let barrier = "barrier.cluster.arrive; barrier.cluster.wait;";
    let body = format!(
        "{barrier} mov.u32 %r0, word; mapa.shared::cluster.u32 %r0, %r0, %tid_x; ld.shared::cluster.b32 %r1, [%r0]; {barrier}"
    );
    let mut launch = line(4, 4);
    launch.cluster = Some([4, 1, 1]);
    let total = profile_of(&module(".shared .b32 word;", &body), &launch).total();
    assert_eq!((total.passes, total.bank_conflicts()), (16, 0));
}

#[test]
fn the_stack_atomics_and_idle_lanes_are_counted() {
    let (counts, pattern) = strided("own", 0, "st.local.b32 [%d0], 1");
    assert_eq!((counts.local_bytes, pattern), (128, Some(Pattern::Local)));
    let (counts, pattern) = strided("%out", 4, "red.global.add.u32 [%d0], 1");
    assert_eq!((counts.atomics, counts.repeated_atomics, pattern), (32, 0, None));

    let body = "setp.ge.u32 %p0, %tid_x, 8; @%p0 ret;\nred.global.add.u32 [%out], 1;";
    let profile = profile_of(&module("", body), &line(3, 32));
    let line = profile.lines()[0];
    assert_eq!((line.counts.atomics, line.counts.repeated_atomics, line.pattern()), (24, 23, Some(Pattern::Contended)));
    assert_eq!((line.counts.instructions, line.counts.active_lanes), (3, 24));
    assert!(profile.to_string().contains("25%") && profile.to_string().contains("line_info"), "{profile}");
}

#[test]
fn source_text_stays_text_however_it_was_saved() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("naïve & co.rs");
    let escaped: String = path.to_str().unwrap().replace('\\', "\\\\").replace('ï', "\\303\\257");
    let ptx = module("", ".loc 1 2 0\nst.global.b8 [%own], 1;") + &format!("\n.file 1 \"{escaped}\"");
    let profiles = [profile_of(&ptx, &line(1, 32))];
    assert_eq!(profiles[0].lines()[0].place.to_string(), "naïve & co.rs:2");

    let pages = ["one\n</table><script>a && b\n", "\u{FEFF}one\r\n</table><script>a && b"].map(|text| {
        std::fs::write(&path, text).unwrap();
        html(&profiles)
    });
    assert_eq!(pages[0], pages[1]);
    assert!(
        pages[0].contains("&lt;/table&gt;&lt;script&gt;a &amp;&amp; b") && pages[0].contains("<svg"),
        "{}",
        pages[0]
    );
    assert!(!pages[0].contains("<script") && !pages[0].contains("http"));
    std::fs::remove_file(&path).unwrap();
    assert!(html(&profiles).contains("co.rs cannot be read"));
}

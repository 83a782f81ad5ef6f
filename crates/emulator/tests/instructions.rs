//! Corners of the ISA's text that compiled kernels seldom reach. Each value is worked out from that text.

mod support;

use support::{line, module, run, run_module};

/// Each case leaves its result in `%r0`, `%d0` or `%p0`, whichever it mentions first.
#[track_caller]
fn check(cases: &[(&str, u64)]) {
    for &(code, expected) in cases {
        let stores = [
            ("%r0", "st.b32 [%out], %r0"),
            ("%d0", "st.b64 [%out], %d0"),
            ("%h0", "st.b16 [%out], %h0"),
            ("%p0", "@%p0 st.b8 [%out], 1"),
        ];
        let (_, store) = stores.into_iter().find(|(register, _)| code.contains(register)).unwrap();
        let result = run(&format!("{code}; {store};"), &line(1, 1))[0];
        assert_eq!(result, expected, "`{code}` gives {result:#x}");
    }
}

#[test]
fn integer_arithmetic() {
    check(&[
        ("add.sat.s32 %r0, 0x7fffffff, 1", 0x7fff_ffff),
        ("sub.sat.s32 %r0, -0x7fffffff, 9", 0x8000_0000),
        ("add.s16x2 %r0, 0x0001ffff, 0x00010001", 0x0002_0000),
        ("min.s16x2 %r0, 0x0001ffff, 0xffff0001", 0xffff_ffff),
        ("max.relu.s32 %r0, -3, -4", 0),
        ("mul.hi.s64 %d0, -1, 2", u64::MAX),
        ("mul.hi.u64 %d0, -1, -1", u64::MAX - 1),
        ("mad.wide.s32 %d0, -2, 3, 1", (-5_i64).cast_unsigned()),
        ("div.s32 %r0, 0x80000000, -1", 0x8000_0000),
        ("rem.s32 %r0, -7, 2", 0xffff_ffff),
        ("sad.s32 %r0, -3, 4, 10", 17),
        ("dp4a.u32.s32 %r0, 0xff020304, 0xff010101, 1000", 1000 - 255 + 9),
        ("dp2a.hi.s32.u32 %r0, 0xffff0002, 0x0a030000, 100", 96),
        ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0", 6),
        ("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0", 4),
        ("sub.cc.u32 %r1, 1, 1; subc.u32 %r0, 5, 0", 5),
        ("mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 2, 7", 9),
    ]);
}

#[test]
fn shifts_and_bit_fields() {
    check(&[
        ("shl.b32 %r0, 1, 32", 0),
        ("shr.s32 %r0, -8, 200", 0xffff_ffff),
        ("shr.u64 %d0, -1, 64", 0),
        ("shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3),
        ("shf.l.clamp.b32 %r0, 7, 1, 33", 7),
        ("shf.r.clamp.b32 %r0, 7, 1, 99", 1),
        ("bfe.s32 %r0, 0xf0, 4, 4", 0xffff_ffff),
        ("bfe.s32 %r0, 0x80000000, 40, 4", 0xffff_ffff),
        ("bfe.u32 %r0, -1, 28, 8", 15),
        ("bfe.s32 %r0, -1, 3, 0", 0),
        ("bfi.b32 %r0, 0xabc, 0x11111111, 28, 12", 0xc111_1111),
        ("bfind.s32 %r0, -5", 2),
        ("bfind.shiftamt.u64 %r0, 1", 63),
        ("bfind.u32 %r0, 0", 0xffff_ffff),
        ("bmsk.clamp.b32 %r0, 30, 40", 0xc000_0000),
        ("szext.wrap.s32 %r0, 0x1f, 37", 0xffff_ffff),
        ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x7180", 0x7711_ff80),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1e", 0x1e),
        ("brev.b32 %r0, 6", 0x6000_0000),
        ("clz.b64 %r0, 0", 64),
        ("mov.b64 {_, %r0}, 0x1122334455667788", 0x1122_3344),
        ("mov.b16 %h1, -1; mov.b64 %d0, {%h1, 0, 2, %h1}", 0xffff_0002_0000_ffff),
    ]);
}

#[test]
fn floats_round_flush_and_compare() {
    check(&[
        ("add.rp.f32 %r0, 1.0, 1e-30", 0x3f80_0001),
        ("add.rz.f32 %r0, 1.0, -1e-30", 0x3f7f_ffff),
        ("fma.rm.f32 %r0, 1.0, 1.0, -1.0", 0x8000_0000),
        ("fma.rn.f32 %r0, 0f3f800001, 0f3f800001, 0fbf800002", 0x2880_0000),
        ("mul.f32 %r0, 0f00000002, 0.5", 1),
        ("mul.ftz.f32 %r0, 0f80000002, 0.5", 0x8000_0000),
        ("add.sat.f32 %r0, 0f7fc00000, 1.0", 0),
        ("sub.f32 %r0, 0f7f800000, 0f7f800000", 0x7fff_ffff),
        ("min.f32 %r0, 0.0, -0.0", 0x8000_0000),
        ("max.f32 %r0, 0f7fc00000, 2.0", 0x4000_0000),
        ("max.NaN.f32 %r0, 2.0, 0f7fc00000", 0x7fff_ffff),
        ("max.f32 %r0, 1.0, 0.5, 2.0", 0x4000_0000),
        ("abs.f64 %d0, 0dfff8000000000001", 0xfff8_0000_0000_0001),
        ("copysign.f32 %r0, -1.0, 2.0", 0xc000_0000),
        ("mov.b32 %r1, 0x3c004000; fma.rn.f16x2 %r0, %r1, %r1, %r1", 0x4000_4600),
        ("mov.b64 %d1, 0x3f80000040000000; add.rn.f32x2 %d0, %d1, %d1", 0x4000_0000_4080_0000),
        ("setp.ne.f32 %p0, 0f7fc00000, 1.0", 0),
        ("setp.neu.f32 %p0, 0f7fc00000, 1.0", 1),
        ("setp.lt.s32 %p1|%p0, -1, 0", 0),
        ("mov.pred %p1, 0; setp.hi.and.u32 %p0, -1, 0, !%p1", 1),
        ("testp.subnormal.f32 %p0, 0f80000001", 1),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.s32.s8 %r0, 0x80", 0xffff_ff80),
        ("cvt.u16.s32 %r0, -1", 0xffff),
        ("cvt.sat.u8.s32 %r0, 300", 255),
        ("cvt.rni.s32.f32 %r0, 2.5", 2),
        ("cvt.rmi.f32.f32 %r0, -0.5", 0xbf80_0000),
        ("cvt.rzi.u32.f32 %r0, -7.0", 0),
        ("cvt.rzi.s32.f32 %r0, 0f7fc00000", 0),
        ("cvt.rzi.s64.f32 %d0, 0f7fc00000", 1 << 63),
        ("cvt.rzi.u32.f64 %r0, 0d7ff8000000000000", 1 << 31),
        ("cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f00_0001),
        ("cvt.rz.f32.s32 %r0, 0x7fffffff", 0x4eff_ffff),
        ("cvt.rz.f32.f64 %r0, 1e300", 0x7f7f_ffff),
        ("cvt.rn.f16.f32 %h0, 65520.0", 0x7c00),
        ("cvt.rn.bf16x2.f32 %r0, 1.0, -2.0", 0x3f80_c000),
    ]);
}

#[test]
fn atomics() {
    let updated = |first, atom| format!("st.b32 [%out+8], {first}; {atom}; ld.b32 %r0, [%out+8]");
    check(&[
        (&updated(5, "atom.inc.u32 _, [%out+8], 5"), 0),
        (&updated(0, "atom.dec.u32 _, [%out+8], 7"), 7),
        (&updated(5, "red.global.min.s32 [%out+8], -1"), 0xffff_ffff),
        (&updated(5, "atom.cas.b32 _, [%out+8], 4, 9"), 5),
        (&updated(1, "atom.global.add.f32 _, [%out+8], 0f00000001"), 0),
        (".shared .b32 word; st.shared.b32 [word], 1; red.shared.add.f32 [word], 0f00000001; ld.b32 %r0, [word]", 2),
    ]);
}

#[test]
fn shuffles_keep_to_their_segments() {
    let sources = |shuffle: &str| {
        run(&format!("{shuffle}, -1; @!%p0 add.u32 %r0, %r0, 100; st.b32 [%own], %r0;"), &line(1, 32))[6..10].to_vec()
    };
    assert_eq!(sources("shfl.sync.up.b32 %r0|%p0, %tid_x, 1, 0x1800"), [5, 6, 108, 8]);
    assert_eq!(sources("shfl.sync.down.b32 %r0|%p0, %tid_x, 33, 0x181f"), [7, 107, 9, 10]);
    assert_eq!(sources("shfl.sync.bfly.b32 %r0|%p0, %tid_x, 8, 0x181f"), [106, 107, 0, 1]);
    assert_eq!(sources("shfl.sync.idx.b32 %r0|%p0, %tid_x, 10, 0x181f"), [2, 2, 10, 10]);
}

#[test]
fn votes_leave_out_lanes_that_have_exited() {
    let first = |vote: &str| {
        let code = "setp.ge.u32 %p1, %tid_x, 6; @%p1 exit; setp.lt.u32 %p1, %tid_x, 2; and.b32 %r1, %tid_x, 1;";
        run(&format!("{code} {vote}, -1; st.b32 [%own], %r0;"), &line(1, 32))[0]
    };
    assert_eq!(first("vote.sync.ballot.b32 %r0, !%p1"), 0b11_1100);
    assert_eq!(first("match.any.sync.b32 %r0, %r1"), 0b01_0101);
    assert_eq!(first("match.all.sync.b32 %r0|%p0, 7"), 0b11_1111);
    assert_eq!(first("redux.sync.add.u32 %r0, %tid_x"), 15);
}

#[test]
fn calls_recurse_and_go_through_tables() {
    let items = ".func (.param .b32 result) factorial(.param .b32 n); \
        .global .align 8 .u8 table[8] = {0xff(factorial), 0xff00(factorial), 0xff0000(factorial), 0xff000000(factorial), \
            0xff00000000(factorial), 0xff0000000000(factorial), 0, 0}; \
        .func (.param .b32 result) factorial(.param .b32 n) { .reg .b32 n0, product; .reg .pred done; \
            ld.param.b32 n0, [n]; mov.b32 product, 1; setp.eq.u32 done, n0, 0; @done bra end; \
            { .param .b32 a; .param .b32 r; sub.u32 product, n0, 1; st.param.b32 [a], product; \
              call (r), factorial, (a); ld.param.b32 product, [r]; } \
            mul.lo.u32 product, product, n0; end: st.param.b32 [result], product; ret; }";
    let body = ".param .b32 a; .param .b32 r; st.param.b32 [a], %tid_x; ld.global.b64 %d0, [table];
        signature: .callprototype (.param .b32 _) _ (.param .b32 _);
        call (r), %d0, (a), signature; ld.param.b32 %r0, [r]; st.b32 [%own], %r0;";
    assert_eq!(run_module(&module(items, body), &line(1, 6)).unwrap().0[..6], [1, 1, 2, 6, 24, 120]);
}

#[test]
fn printf_reads_each_argument_at_its_alignment() {
    let format = b"%d|%5.2f|%llx|%c%%\n\0".map(|byte| byte.to_string()).join(",");
    let items = format!(
        ".global .b8 format[] = {{{format}}}; .extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);"
    );
    let body = ".local .align 8 .b8 list[32]; st.local.b32 [list], -3; st.local.f64 [list+8], 1.5;
        st.local.b64 [list+16], 0xabc00000000; st.local.b32 [list+24], 65; cvta.local.u64 %d0, list;
        .param .b64 f; .param .b64 a; .param .b32 r; st.param.b64 [f], format; st.param.b64 [a], %d0; call (r), vprintf, (f, a);";
    assert_eq!(run_module(&module(&items, body), &line(1, 1)).unwrap().1, "-3| 1.50|abc00000000|A%\n");
}

threadgrid::element!(
    #[derive(Clone, Copy)]
    struct Padded {
        flag: u8,
        value: f32,
    }

    #[derive(Clone, Copy)]
    struct Flagged {
        flag: bool,
    }
);

fn main() {}

use threadgrid::Global;

fn main() {
    let mut buffer = [0];
    let view = Global::new(&mut buffer);
    assert_eq!(buffer[0], 0);
    view.write(0, 2);
}

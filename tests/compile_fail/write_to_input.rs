use threadgrid::Input;

fn main() {
    Input::new(&[1]).write(0, 2);
}

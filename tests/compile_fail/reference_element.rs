use threadgrid::Global;

fn main() {
    let _ = Global::new(&mut ["text"]);
}

use threadgrid::Thread;

fn main() {
    let _ = Thread(());
}

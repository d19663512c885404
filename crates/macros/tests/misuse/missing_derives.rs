use porcini::{Staged, staged};

#[derive(Clone, Copy)]
struct Plain {
    x: i64,
}

#[derive(Clone, Copy, PartialEq, Staged)]
enum Color {
    Red,
}

#[staged]
fn hold(_plain: Plain) {}

#[staged]
fn look(plain: &Plain) -> i64 {
    plain.x
}

#[staged]
fn compare(color: Color) -> bool {
    color == Color::Red
}

fn main() {}

use porcini::staged;

#[staged]
fn closure(a: i64) -> i64 {
    let double = |x: i64| x * 2;
    double(a)
}

#[staged]
fn mutable_parameter(a: &mut i64) {
    *a = 1;
}

#[staged]
fn mutable_borrow(mut a: i64) -> i64 {
    *(&mut a) = 1;
    a
}

#[staged]
fn element_assignment(mut items: [i64; 2]) -> [i64; 2] {
    (items[0]) = 1;
    items
}

#[staged]
fn string_pattern(text: &str) -> bool {
    matches!(text, "yes")
}

#[staged]
fn formatting(a: i64) {
    println!("{a}");
}

fn main() {}

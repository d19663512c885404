use porcini::staged;

fn helper(a: i64) -> i64 {
    a
}

mod library {
    pub fn helper(a: i64) -> i64 {
        a
    }
}

#[staged]
fn function(a: i64) -> i64 {
    helper(a)
}

#[staged]
fn function_by_path(a: i64) -> i64 {
    library::helper(a)
}

#[staged]
fn method(a: i64) -> i64 {
    a.pow(2)
}

fn main() {}

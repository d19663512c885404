use porcini::operation;

#[operation]
impl BadOperand {
    #[specialization]
    fn narrow(a: u8) {}
}

#[operation]
impl BadResult {
    #[specialization]
    fn narrow(a: i64) -> u8 {
        a as u8
    }
}

fn main() {}

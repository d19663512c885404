use porcini::operation;

#[operation]
impl Misspelt {
    #[specialization(gaurd = a > 0)]
    fn positive(a: i64) {}
}

#[operation]
impl LimitWithoutCache {
    #[specialization(limit = 2)]
    fn any(a: i64) {}
}

#[operation]
impl ReplacesNothing {
    #[specialization(replaces = missing)]
    fn any(a: i64) {}
}

#[operation]
impl Uneven {
    #[specialization]
    fn one(a: i64) {}

    #[specialization]
    fn two(a: i64, b: i64) {}
}

#[operation]
impl EarlyFallback {
    #[fallback]
    fn rest(a: i64) {}

    #[specialization]
    fn any(a: i64) {}
}

#[operation]
impl GuardedFallback {
    #[fallback(guard = a > 0)]
    fn rest(a: i64) {}
}

#[operation]
impl RetryWithoutOption {
    #[specialization(retry)]
    fn any(a: i64) -> i64 {
        a
    }
}

fn main() {}

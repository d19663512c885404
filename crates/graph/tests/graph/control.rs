//! Variables, branches, loops and early exits.

use porcini_macros::{Staged, staged};

const LIMIT: i64 = 5;

#[derive(Clone, Copy, Debug, Staged)]
struct Odd(i64);

#[derive(Clone, Copy, Debug, Staged)]
enum Failure {
    Negative,
    Odd { value: i64 },
}

#[staged]
impl From<Odd> for Failure {
    fn from(odd: Odd) -> Self {
        Failure::Odd { value: odd.0 }
    }
}

#[staged]
fn halve(a: i64) -> Result<i64, Odd> {
    if a & 1 == 0 { Ok(a >> 1) } else { Err(Odd(a)) }
}

agree! {
    #[expect(clippy::needless_late_init, reason = "it is what is tested")]
    fn shadowing_and_deferred_initialization(a: i32, flag: bool) -> i64 {
        let a = a as i64;
        let (mut total, chosen) = (1, a);
        let late;
        if flag {
            let a = a + 1;
            total += a;
            late = a * 2;
        } else {
            late = -a;
        }
        total + late + chosen
    }

    fn short_circuits(a: i64, b: i64) -> (bool, i64) {
        let mut steps = 0;
        let result = (a > 0 && { steps += 1; b > 0 }) || { steps += 10; a == b };
        (result, steps)
    }

    fn operands_are_read_in_order(a: i32) -> i64 {
        let mut x = a as i64;
        let sum = x + { x = 7; x } + x;
        x += { x = 100; 1 };
        sum + x
    }

    fn let_chains(a: Option<i64>, b: Option<u8>) -> i64 {
        if let Some(mut x) = a && x > 0 && let Some(y @ 1..) = b {
            x /= y as i64;
            x
        } else if let Some(y) = b {
            y as i64
        } else {
            -1
        }
    }

    fn let_else(a: Option<i64>, b: i64) -> i64 {
        let mut fallback = b;
        let Some(mut b) = a else {
            fallback ^= b >> 1;
            return fallback;
        };
        b ^= fallback;
        b
    }

    fn integer_patterns(a: i64, b: bool) -> i64 {
        match a {
            i64::MIN | -1 => 1,
            0 if b => 2,
            LIMIT => 3,
            small @ (0..3 | 7..=8) => small + 10,
            ..0 => 4,
            _ => 5,
        }
    }

    fn pair_patterns(a: Option<i64>, b: Option<i64>) -> i64 {
        match (a, b) {
            (Some(x), Some(y)) if x < y => 1,
            (Some(0), _) => 2,
            (Some(x), None) | (None, Some(x)) => x,
            (None, ..) => 3,
            _ => matches!(b, Some(1 | 2)) as i64,
        }
    }

    fn while_with_break_and_continue(a: u8, b: u8) -> (u32, u32) {
        let (mut n, mut steps) = (a as u32, 0);
        while n > 1 {
            steps += 1;
            if steps == b as u32 {
                break;
            }
            if n & 1 == 0 {
                n /= 2;
                continue;
            }
            n = 3 * n + 1;
        }
        (n, steps)
    }

    fn while_let(a: u8) -> u32 {
        let (mut rest, mut total) = (Some(a), 0);
        while let Some(n) = rest {
            total += n as u32;
            rest = (n > 0).then_some(n / 2);
        }
        total
    }

    fn loop_swaps_its_variables(a: i64, b: i64, count: u8) -> (i64, i64) {
        let (mut x, mut y) = (a, b);
        for _ in 0..count & 7 {
            let old = x;
            x = y;
            y = old;
        }
        (x, y)
    }

    fn labels_and_break_values(a: u8, b: u8) -> i64 {
        let mut row = 0;
        let found = 'rows: loop {
            row += 1;
            for column in 0..6 {
                if row > 6 {
                    break 'rows -1;
                } else if column == b as i64 {
                    continue 'rows;
                } else if row * column == a as i64 {
                    break 'rows row * 10 + column;
                }
            }
        };
        'sign: {
            if found < 0 {
                break 'sign 0;
            }
            found + row
        }
    }

    fn ranges(a: u8, b: u8) -> (u32, u32) {
        let (mut open, mut closed) = (0, 0);
        for i in a..b {
            open += i as u32;
        }
        for i in a..=b {
            closed += i as u32;
        }
        (open, closed)
    }

    fn slice_iteration(items: &'static [i16], stop: i16) -> i64 {
        let mut total = 0;
        for &item in items {
            if item == stop {
                return -total;
            }
            total += item as i64;
        }
        for item in items.iter() {
            total = total * 3 + *item as i64;
        }
        total
    }

    fn question_mark_on_options(a: Option<i64>, b: i64) -> Option<bool> {
        Some(a?.checked_mul(b)?.checked_add(1)? > 0)
    }

    fn question_mark_converts_errors(a: i64) -> Result<i64, Failure> {
        let positive = (a >= 0).then_some(a).ok_or(Failure::Negative)?;
        Ok(halve(halve(positive)?)?)
    }

    fn panics(a: i64, items: &'static [u8], index: usize) -> u8 {
        assert!(a != 1, "one");
        match a {
            2 => panic!("two"),
            3 => unreachable!(),
            4..=6 => items[index],
            _ => 0,
        }
    }

    fn exploded_with_dynamic_exits(a: i64, b: i64) -> i64 {
        let mut total = 0;
        #[explode]
        for i in 0..LIMIT {
            if i == a {
                continue;
            } else if i == b {
                break;
            } else if a == b {
                return -i;
            }
            total = total * 7 + i;
        }
        total
    }

    fn exploded_and_nested(a: i64, b: i64) -> i64 {
        let mut total = 0;
        #[explode]
        'rows: for row in 0..=3 {
            #[explode]
            for column in 0..=row {
                if column == a {
                    continue 'rows;
                } else if row + column == b {
                    break;
                } else if row * column == b {
                    break 'rows;
                }
                total = total * 3 + row + column;
            }
            total += 1;
        }
        total
    }

    fn exploded_and_plain_loops_nest(a: u8, b: u8) -> u64 {
        let mut total = 1u64;
        for _ in 0..a & 3 {
            let mut step = 0;
            #[explode]
            'steps: while step < 3 {
                step += 1;
                for inner in 0..b & 3 {
                    if inner == a {
                        continue 'steps;
                    }
                    total = total.wrapping_mul(5).wrapping_add(step);
                }
                total ^= 9;
            }
        }
        total
    }

    fn exploded_with_a_changing_choice(a: u8) -> Option<u8> {
        let mut best = None;
        #[explode]
        for bit in 0..8u8 {
            if a >> bit & 1 == 1 {
                best = if best.is_some() && bit == 7 { None } else { Some(bit) };
            }
        }
        best
    }

    /// More combinations of choices than decoding keeps apart.
    fn many_live_choices(a: u8) -> [Option<u8>; 6] {
        [
            (a & 1 == 0).then_some(1),
            (a & 2 == 0).then_some(2),
            (a & 4 == 0).then_some(a),
            (a & 8 == 0).then_some(4),
            (a & 16 == 0).then_some(5),
            (a & 32 == 0).then_some(6),
        ]
    }
}

//! Structs, enums, tuples, arrays and memory.

use std::cell::Cell;

use fastrand::Rng;
use porcini_macros::{Staged, boundary, staged};

use crate::differential::Sample;

#[derive(Clone, Copy, Debug, Staged)]
struct Point {
    small: u8,
    x: i64,
    scale: f64,
}

#[derive(Clone, Copy, Debug, Staged)]
enum Figure {
    Empty,
    Circle(f64),
    Line { from: Point, length: i16 },
}

#[derive(Clone, Copy, Debug, Staged)]
enum Direction {
    Up = 5,
    Down = 2,
}

#[derive(Debug, Default, Staged)]
struct Account {
    balance: Cell<i64>,
    level: Cell<i8>,
    limit: Cell<Option<i64>>,
    history: [Cell<u16>; 3],
}

#[derive(Debug, Staged)]
struct Link {
    value: i32,
    next: Option<&'static Link>,
}

impl Sample for Point {
    fn sample(rng: &mut Rng) -> Self {
        Point { small: u8::sample(rng), x: i64::sample(rng), scale: f64::sample(rng) }
    }
}

impl Sample for Figure {
    fn sample(rng: &mut Rng) -> Self {
        match rng.u8(..3) {
            0 => Figure::Empty,
            1 => Figure::Circle(f64::sample(rng)),
            _ => Figure::Line { from: Point::sample(rng), length: i16::sample(rng) },
        }
    }
}

/// One of two, so that two arguments are often the same account.
impl Sample for &'static Account {
    fn sample(rng: &mut Rng) -> Self {
        thread_local!(static ACCOUNTS: &'static [Account; 2] = Box::leak(Box::default()));
        ACCOUNTS.with(|accounts| &accounts[rng.usize(..2)])
    }
}

impl Sample for &'static Link {
    fn sample(rng: &mut Rng) -> Self {
        Box::leak(Box::new(Link { value: i32::sample(rng), next: Sample::sample(rng) }))
    }
}

#[staged]
impl Point {
    const ORIGIN: Self = Point { small: 1, x: 0, scale: 1.0 };

    fn sum(&self) -> i64 {
        self.x.wrapping_add(self.small as i64)
    }

    fn moved(mut self, by: i64) -> Self {
        self.x = self.x.wrapping_add(by);
        self
    }
}

#[staged]
fn bump(cell: &Cell<i64>) {
    cell.set(cell.get().wrapping_add(1));
}

#[boundary]
fn reset(account: &Account) {
    account.balance.set(-5);
}

#[staged]
fn table(small: bool) -> (&'static [u8], &'static i64) {
    if small { (&[1, 2], &7) } else { (&[3, 4, 5], &i64::MAX) }
}

agree! {
    fn struct_fields(point: Point, by: i64) -> (Point, i64) {
        let mut pair = (Point::ORIGIN, point.moved(by));
        let before = pair.1.sum();
        pair.1.small = 9;
        pair.0.scale *= point.scale;
        let whole @ Point { small, .. } = pair.1;
        (Point { scale: pair.0.scale, x: whole.sum(), small }, before)
    }

    fn enums_with_data(figure: Figure, flip: bool) -> Figure {
        match figure {
            Figure::Empty if flip => Figure::Circle(1.5),
            Figure::Circle(radius) if radius > 1.0 => Figure::Line { length: 2, from: Point::ORIGIN },
            Figure::Line { from: Point { x: 0..=4, scale, .. }, .. } => Figure::Circle(scale),
            Figure::Line { length: ..0, .. } => Figure::Empty,
            other => other,
        }
    }

    fn fieldless_enums(up: bool) -> (Direction, i64) {
        let direction = if up { Direction::Up } else { Direction::Down };
        (direction, if let Direction::Up = direction { Direction::Down as i64 } else { 0 })
    }

    fn long_tuples(a: u8, b: f64, c: bool) -> (bool, (), f64, (u8, u8), i64, u8) {
        let all = (a, b, c, (a, !a), -1i64);
        let (_, second, third, inner, ..) = all;
        (third, (), second, inner, all.4, all.3.1)
    }

    fn option_methods(a: Option<f64>, b: Option<f64>) -> (bool, bool, f64, Option<f64>, bool) {
        let result = a.ok_or(3u8);
        (a == b, a.is_none(), a.unwrap_or(2.0), result.ok().or(b), result.is_err())
    }

    fn arrays(a: i32, index: u8) -> (i32, i32, usize) {
        let items = [a, !a, 7, a / 2];
        let borrowed = &items;
        let mut mixed = 0;
        for &item in items.iter() {
            mixed ^= item;
        }
        (items[index as usize & 3] ^ mixed, borrowed[index as usize & 7], items.len())
    }

    fn structs_and_enums_in_memory(points: &'static [Point], figures: &'static [Figure]) -> (i64, Figure) {
        let mut total = 0i64;
        for point in points {
            total = total.wrapping_add(point.sum());
        }
        (total, if figures.is_empty() { Figure::Empty } else { figures[figures.len() - 1] })
    }

    fn optional_references_in_memory(first: &'static Link) -> i64 {
        let (mut link, mut total) = (first, first.value as i64);
        while let Some(next) = link.next {
            total += next.value as i64;
            link = next;
        }
        total
    }

    fn references_to_constants_last(small: bool) -> (&'static [u8], &'static i64) {
        table(small)
    }

    fn stores_through_aliases(a: &'static Account, b: &'static Account, amount: i64) -> (i64, i8, i64) {
        a.balance.set(amount);
        a.level.set(amount as i8);
        b.balance.set(3);
        bump(if amount > 4 { &a.balance } else { &b.balance });
        let seen = a.balance.get();
        reset(b);
        (seen, a.level.get(), a.balance.get())
    }

    fn stores_to_elements(account: &'static Account, i: u8, j: u8) -> (u16, u16) {
        for cell in account.history.iter() {
            cell.set(1);
        }
        account.history[1].set(2);
        account.history[i as usize % 3].set(65_000);
        (account.history[1].get(), account.history[j as usize % 3].get())
    }

    fn options_in_cells(account: &'static Account, limit: Option<i64>) -> (Option<i64>, Option<i64>) {
        let fixed = [limit];
        account.limit.set(fixed[0]);
        let first = account.limit.get();
        account.limit.set(Some(1));
        (first, account.limit.get())
    }

    fn local_cells(a: i64, count: u8) -> i64 {
        let cell = Cell::new(a);
        for _ in 0..count & 3 {
            bump(&cell);
        }
        cell.get()
    }

    fn raw_pointers(account: &'static Account, a: u16) -> u16 {
        let first = account.history.as_ptr() as *mut u16;
        account.history[2].set(0);
        // SAFETY: the array has three cells.
        unsafe { *first.wrapping_add(2) = a };
        account.history[2].get()
    }
}

//! The forms that reports share: tables, JSON and flame graphs.

use inferno::flamegraph::{self, Options};

/// The most rows in a table of the top places.
pub const TOP_ROWS: usize = 25;

/// Guest text as one line, without the characters that terminals obey or that XML forbids.
pub fn printable(text: &str) -> String {
    text.replace(|it: char| it.is_control() || matches!(it, '\u{FFFE}' | '\u{FFFF}'), "\u{FFFD}")
}

/// A table under a title, with at most so many rows. Its first `numeric` columns are set flush right.
pub fn table<const N: usize>(
    title: &str,
    (header, numeric): ([&str; N], usize),
    rows: impl ExactSizeIterator<Item = [String; N]>,
    limit: usize,
) -> String {
    let left_out = rows.len().saturating_sub(limit);
    let rows = rows.take(limit).map(|row| row.map(|cell| printable(&cell)));
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let mut text = format!("\n{title}\n");
    for row in &rows {
        let mut line = String::new();
        for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
            let padding = " ".repeat(width - cell.chars().count());
            line += &if column < numeric {
                format!("  {padding}{cell}")
            } else {
                format!("  {cell}{padding}")
            };
        }
        text += line.trim_end();
        text.push('\n');
    }
    if left_out > 0 { format!("{text}  ... and {left_out} more\n") } else { text }
}

pub fn percent(part: u64, whole: u64) -> String {
    if whole == 0 { "-".into() } else { format!("{:.1}%", 100.0 * part as f64 / whole as f64) }
}

pub fn json(value: &serde_json::Value) -> Vec<u8> {
    format!("{value:#}\n").into()
}

/// The SVG of some stacks, outermost frame first, each with its weight.
pub fn flame_graph(
    title: &str,
    unit: &str,
    stacks: impl Iterator<Item = (Vec<String>, u64)>,
) -> Vec<u8> {
    let fold = |(frames, weight): (Vec<String>, u64)| {
        // The folded format gives semicolons, and a leading `#`, a meaning.
        let frames: Vec<_> = frames
            .iter()
            .map(|it| printable(it).replace(';', "\u{FF1B}").replace("# ", "#\u{A0}"))
            .collect();
        format!("{} {weight}", frames.join(";"))
    };
    let mut lines: Vec<String> = stacks.filter(|(_, weight)| *weight > 0).map(fold).collect();
    lines.extend(lines.is_empty().then(|| "(nothing was recorded) 1".into()));
    let mut options = Options::default();
    (options.title, options.count_name, options.hash) = (title.into(), unit.into(), true);
    options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)
        .expect("there are stacks, and memory takes any write");
    svg
}

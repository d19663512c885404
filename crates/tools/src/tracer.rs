//! The report of `--cputracer`.

use std::cmp::Reverse;

use serde_json::json;

use crate::counts::Counts;
use crate::text::{self, TOP_ROWS};

pub fn report(counts: &Counts, format: &str) -> Vec<u8> {
    let all = counts.functions();
    let mut functions: Vec<_> = (all.iter())
        .map(|(function, counts)| {
            let lines = counts.by_line(u64::saturating_add);
            (function, counts.calls.entries(), lines.values().sum::<u64>(), lines)
        })
        .filter(|&(_, calls, statements, _)| calls + statements > 0)
        .collect();
    functions.sort_by_key(|&(_, calls, statements, _)| Reverse((statements, calls)));
    let (calls, total) = functions.iter().fold((0, 0), |sum, it| (sum.0 + it.1, sum.1 + it.2));
    if format == "json" {
        let functions = functions.iter().map(|(function, calls, statements, lines)| {
            let lines: Vec<_> = lines
                .iter()
                .map(|(line, count)| json!({ "line": line, "statements": count }))
                .collect();
            function.json_with(json!({ "calls": calls, "statements": statements, "lines": lines }))
        });
        let functions: Vec<_> = functions.collect();
        return text::json(&json!({ "calls": calls, "statements": total, "functions": functions }));
    }
    let mut lines: Vec<_> = (functions.iter())
        .flat_map(|(function, .., lines)| {
            lines.iter().map(move |(&line, &count)| (count, function, line))
        })
        .filter(|&(count, ..)| count > 0)
        .collect();
    lines.sort_by_key(|&(count, ..)| Reverse(count));
    let by_function = functions.iter().map(|&(function, calls, count, _)| {
        [
            calls.to_string(),
            count.to_string(),
            text::percent(count, total),
            function.name.clone(),
            function.place(function.line),
        ]
    });
    let by_line = lines.iter().map(|&(count, function, line)| {
        [
            count.to_string(),
            text::percent(count, total),
            function.name.clone(),
            function.place(line),
        ]
    });
    let title = format!("Trace by function: {calls} calls, {total} statements");
    [
        text::table(
            &title,
            (["Calls", "Statements", "Share", "Function", "Location"], 3),
            by_function,
            TOP_ROWS,
        ),
        text::table(
            "Trace by line",
            (["Statements", "Share", "Function", "Location"], 2),
            by_line,
            TOP_ROWS,
        ),
    ]
    .concat()
    .into()
}

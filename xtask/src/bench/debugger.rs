//! A client of the Debug Adapter Protocol that sets breakpoints and lets the program run.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::Child;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

fn request(command: &str, arguments: Value) -> String {
    let text = json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments })
        .to_string();
    format!("Content-Length: {}\r\n\r\n{text}", text.len())
}

/// The requests that start a run. They ask to stop at uncaught errors, and on each line of the
/// folder's Lua files that starts by calling `error`.
pub fn opening(folder: &Path) -> Result<String> {
    let mut requests =
        request("initialize", json!({ "adapterID": "porcini" })) + &request("launch", json!({}));
    for entry in fs::read_dir(folder)? {
        let path = entry?.path().canonicalize()?;
        if path.extension().is_some_and(|extension| extension == "lua") {
            let text = fs::read(&path)?;
            let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
            let failing = lines.filter(|(_, line)| line.trim_ascii_start().starts_with(b"error"));
            let breakpoints: Value = failing.map(|(line, _)| json!({ "line": line })).collect();
            requests += &request(
                "setBreakpoints",
                json!({ "source": { "path": path }, "breakpoints": breakpoints }),
            );
        }
    }
    requests += &request("setExceptionBreakpoints", json!({ "filters": ["uncaught"] }));
    Ok(requests + &request("configurationDone", json!({})))
}

/// Sends the opening, and copies the program's standard output and error to files until it ends.
pub fn attend(
    child: &mut Child,
    opening: &str,
    [mut stdout, mut stderr]: [&File; 2],
) -> Result<()> {
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let mut output = BufReader::new(output);
    input.write_all(opening.as_bytes())?;
    loop {
        let mut header = String::new();
        (0..2).try_for_each(|_| output.read_line(&mut header).map(drop))?;
        let length =
            header.trim().strip_prefix("Content-Length: ").context("the debugger has gone")?;
        let message: Value = serde_json::from_reader((&mut output).take(length.parse()?))?;
        let (body, text) =
            (&message["body"], message["body"]["output"].as_str().unwrap_or_default());
        match message["event"].as_str() {
            Some("output") if body["category"] == "stdout" => stdout.write_all(text.as_bytes())?,
            Some("output") => stderr.write_all(text.as_bytes())?,
            Some("terminated") => {
                return Ok(input.write_all(request("disconnect", json!({})).as_bytes())?);
            }
            Some("stopped") => {
                bail!("the debugger stopped the program, for this reason: {}", body["reason"])
            }
            _ if message["success"] == false => {
                bail!("the debugger refused a request: {}", message["message"])
            }
            _ => {}
        }
    }
}

//! Debugging sessions of mutated requests, over the standard streams. Each request must be answered,
//! and a damaged message must end the session in order.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{BATCH_MEMORY, BATCH_SECONDS, Campaign, Target, mutate};
use crate::fuzz::process::{self, End, PATIENCE};

const SESSION_REQUESTS: usize = 300;

/// They never end, and each statement is on a line of its own.
const PROGRAMS: [(&str, &str); 2] = [
    (
        "main.lua",
        "local a = {1, 2, b = {}}
        local function step(b, ...)
          local c = coroutine.wrap(function() coroutine.yield(b) end)()
          pcall(error, a)
          return c
        end
        while true do
          pcall(step, 1, 2)
        end",
    ),
    (
        "main.lox",
        "class A { init() { this.b = 1; } } var a = A();
        fun step(b) {
          var c = a;
          return c;
        }
        while (true) {
          step(1);
        }",
    ),
];

/// A valid request.
fn request(rng: &mut Rng, program: &str) -> Value {
    let (frame, reference) = (rng.u8(..4), rng.u8(1..8));
    let breakpoint =
        json!({ "line": rng.u8(1..9), "condition": "a", "logMessage": "{b} and {a.b}" });
    let stop = json!({ "line": rng.u8(1..9) });
    let (command, arguments) = match rng.u8(..17) {
        0 => (
            "setBreakpoints",
            json!({ "source": { "path": program }, "breakpoints": [breakpoint, stop] }),
        ),
        1 => (
            "setFunctionBreakpoints",
            json!({ "breakpoints": [{ "name": "step", "condition": "b" }] }),
        ),
        2 => ("setExceptionBreakpoints", json!({ "filters": ["all", "uncaught"] })),
        3 => ("stackTrace", json!({ "threadId": 1, "startFrame": frame, "levels": 20 })),
        4..7 => ("scopes", json!({ "frameId": frame })),
        7..9 => ("variables", json!({ "variablesReference": reference })),
        9..11 => ("evaluate", json!({ "expression": "a.b", "frameId": frame })),
        11 | 12 => {
            let name = ["a", "b", "c", "[1]"][rng.usize(..4)];
            ("setVariable", json!({ "variablesReference": reference, "name": name, "value": "a" }))
        }
        16 => ("source", json!({ "sourceReference": reference })),
        13 => (
            ["threads", "exceptionInfo", "initialize", "configurationDone"][rng.usize(..4)],
            json!({}),
        ),
        _ => {
            let moves = ["continue", "next", "stepIn", "stepOut", "restartFrame"];
            (moves[rng.usize(..moves.len())], json!({ "threadId": 1, "frameId": frame }))
        }
    };
    json!({ "command": command, "arguments": arguments })
}

/// Replaces one part of a value.
fn damage(rng: &mut Rng, value: &mut Value) {
    match value {
        Value::Object(members) if !members.is_empty() && rng.u8(..8) > 0 => {
            let at = rng.usize(..members.len());
            members.values_mut().nth(at).into_iter().for_each(|member| damage(rng, member));
        }
        Value::Array(elements) if !elements.is_empty() && rng.u8(..4) > 0 => {
            let at = rng.usize(..elements.len());
            damage(rng, &mut elements[at]);
        }
        Value::String(text) if rng.u8(..4) > 0 => {
            let mut bytes = text.clone().into_bytes();
            mutate::edit(rng, Target::Debugger, &mut bytes, text.as_bytes());
            *text = String::from_utf8_lossy(&bytes).into();
        }
        _ => {
            let edges = json!([
                null,
                true,
                0,
                -1,
                0.5,
                1e300,
                u32::MAX,
                i64::MIN,
                i64::MAX,
                u64::MAX,
                "",
                [],
                [[]],
                {}
            ]);
            *value = edges[rng.usize(..14)].clone();
        }
    }
}

fn frame(message: &Value) -> Vec<u8> {
    let text = message.to_string();
    format!("Content-Length: {}\r\n\r\n{text}", text.len()).into()
}

fn read_message(input: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    (0..2).try_for_each(|_| input.read_line(&mut header).ok().map(drop))?;
    let mut body = vec![0; header.trim().strip_prefix("Content-Length: ")?.parse().ok()?];
    input.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

struct Session {
    requests: ChildStdin,
    messages: Receiver<Value>,
    /// All that has been sent.
    transcript: Vec<u8>,
    is_stopped: bool,
    has_ended: bool,
}

impl Session {
    fn send(&mut self, bytes: &[u8]) {
        self.transcript.extend(bytes);
        // That the debugger has gone shows in the lack of an answer.
        let _ = self.requests.write_all(bytes);
    }

    fn receive(&mut self) -> Result<Value, String> {
        let message = self.messages.recv_timeout(PATIENCE).map_err(|_| "there was no answer")?;
        self.is_stopped |= message["event"] == "stopped";
        self.has_ended |= message["event"] == "terminated";
        match message["body"]["output"].as_str() {
            Some(text) if text.contains("panicked") => Err(text.into()),
            _ => Ok(message),
        }
    }

    /// Gives whether the request succeeded.
    fn ask(&mut self, mut request: Value) -> Result<bool, String> {
        (request["seq"], request["type"]) = (self.transcript.len().into(), "request".into());
        self.send(&frame(&request));
        loop {
            let message = self.receive()?;
            if message["request_seq"] == request["seq"] {
                return Ok(message["success"] == true);
            }
        }
    }

    fn converse(&mut self, campaign: &mut Campaign, program: &str) -> Result<(), String> {
        self.ask(json!({ "command": "initialize" }))?;
        self.ask(json!({ "command": "launch", "arguments": { "program": program, "stopOnEntry": true } }))?;
        self.ask(json!({ "command": "configurationDone" }))?;
        while !self.is_stopped {
            self.receive()?;
        }
        for _ in 0..SESSION_REQUESTS {
            let mut request = request(&mut campaign.rng, program);
            let resumes =
                request["arguments"]["threadId"] == 1 && request["command"] != "stackTrace";
            (0..campaign.rng.u8(..3))
                .for_each(|_| damage(&mut campaign.rng, &mut request["arguments"]));
            let succeeded = self.ask(request)?;
            let tally = &mut campaign.tally;
            *if succeeded { &mut tally.accepted } else { &mut tally.refused } += 1;
            if resumes && succeeded {
                self.is_stopped = false;
                self.ask(json!({ "command": "pause" }))?;
                while !self.is_stopped && !self.has_ended {
                    self.receive()?;
                }
            }
        }
        let mut last = request(&mut campaign.rng, program);
        (last["seq"], last["type"]) = (0.into(), "request".into());
        let (mut damaged, whole) = (frame(&last), frame(&last));
        mutate::edit(&mut campaign.rng, Target::Debugger, &mut damaged, &whole);
        self.send(&damaged);
        Ok(())
    }
}

pub(super) fn test(campaign: &mut Campaign) -> Result<()> {
    for (number, (program, source)) in PROGRAMS.into_iter().cycle().enumerate() {
        if number >= PROGRAMS.len() && campaign.is_over() {
            break;
        }
        fs::write(campaign.folder.path().join(program), source)?;
        let porcini = &campaign.subject.porcini;
        let mut command = process::limited(porcini, campaign.folder.path(), BATCH_SECONDS);
        command.args(["--sandbox", BATCH_MEMORY, "--hot-calls=2", "--hot-iterations=2", "--dap"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (requests, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let (mut output, (sender, messages)) = (BufReader::new(output), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        let mut session = Session {
            requests,
            messages,
            transcript: Vec::new(),
            is_stopped: false,
            has_ended: false,
        };
        let mut outcome = session.converse(campaign, program);
        let Session { requests, messages, transcript, .. } = session;
        drop(requests);
        let end = process::wait(child)?;
        if let Some(panic) = messages.iter().find(|it| it.to_string().contains("panicked")) {
            outcome = Err(panic.to_string());
        }
        if outcome.is_err() || !matches!(end, End::Exit(0 | 1 | 70)) {
            campaign
                .report(&format!("{end}: {}", outcome.err().unwrap_or_default()), &transcript)?;
        }
    }
    Ok(())
}

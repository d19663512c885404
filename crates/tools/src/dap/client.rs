//! The connection to a client: its messages, and the start of a session.

use std::cell::Cell;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Result;

/// The longest message that is accepted.
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
/// How long the end of a session waits for output, and for the client to say goodbye.
const LINGER: Duration = Duration::from_secs(2);

/// Sends messages, from any thread.
#[derive(Clone)]
pub struct Outbox(Arc<Mutex<(Box<dyn Write + Send>, u64)>>);

/// A client that has said what to debug.
pub struct Client {
    pub outbox: Outbox,
    /// The last is a `disconnect`, if need be one that stands for a lost connection.
    pub requests: Receiver<Value>,
    /// Called after each request has been queued.
    pub wake: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
    /// The `launch` or the `attach`, which is answered once the program is known to be runnable.
    pub launch: Value,
    /// What the client calls the first line.
    pub first_line: i64,
    /// Whether the process is there only for the client, and so ends with its session.
    pub is_owner: bool,
    pub has_left: Cell<bool>,
    program: Option<Vec<OsString>>,
    /// Closes once all the program's output has been forwarded.
    forwarding: Option<Receiver<()>>,
}

impl Outbox {
    /// A client that has gone is noticed by the reader.
    fn send(&self, mut message: Value) {
        let (stream, sent) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *sent += 1;
        message["seq"] = (*sent).into();
        let text = message.to_string();
        let _ =
            stream.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
    }

    pub fn event(&self, event: &str, body: Value) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": text }));
    }

    pub fn respond(&self, request: &Value, answer: Result<Value>) {
        let mut response = match answer {
            Ok(body) => json!({ "success": true, "body": body }),
            Err(message) => json!({ "success": false, "message": message, "body": {} }),
        };
        response["type"] = "response".into();
        (response["request_seq"], response["command"]) =
            (request["seq"].clone(), request["command"].clone());
        self.send(response);
    }
}

/// The protocol has one header. Refusing all others keeps a web page from posting requests to the port.
fn read_message(input: &mut impl BufRead) -> Option<Value> {
    let (mut header, mut body) = (String::new(), Vec::new());
    (0..2).try_for_each(|_| input.take(100).read_line(&mut header).ok().map(drop))?;
    let length =
        header.strip_prefix("Content-Length:")?.strip_suffix("\r\n\r\n")?.trim().parse().ok();
    input
        .take(length.filter(|&length| length <= MAX_MESSAGE_BYTES)?)
        .read_to_end(&mut body)
        .ok()?;
    serde_json::from_slice(&body).ok()
}

/// Sends what comes through a pipe as output events.
fn forward(
    mut pipe: impl Read + Send + 'static,
    category: &'static str,
    outbox: Outbox,
    done: Sender<()>,
) {
    std::thread::spawn(move || {
        let (_done, mut buffer, mut kept) = (done, [0; 16384], 0);
        while let Ok(count @ 1..) = pipe.read(&mut buffer[kept..]) {
            let end = kept + count;
            // A character that the read has cut in two waits for its rest.
            let tail = buffer[..end].utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
            kept = if str::from_utf8(tail).is_err_and(|it| it.error_len().is_none()) {
                tail.len()
            } else {
                0
            };
            outbox.output(category, &String::from_utf8_lossy(&buffer[..end - kept]));
            buffer.copy_within(end - kept..end, 0);
        }
    });
}

type Streams = (Box<dyn Read + Send>, Outbox, Option<Receiver<()>>);

fn outbox(stream: impl Write + Send + 'static) -> Outbox {
    Outbox(Arc::new(Mutex::new((Box::new(stream), 0))))
}

/// Takes the standard streams for the protocol. The program, and any that it starts, get others.
fn take_standard_streams() -> io::Result<Streams> {
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let outbox = outbox(File::from(io::stdout().as_fd().try_clone_to_owned()?));
    let ((output, errors), (done, forwarding)) = ((io::pipe()?, io::pipe()?), channel());
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(output.1)?;
    rustix::stdio::dup2_stderr(errors.1)?;
    forward(output.0, "stdout", outbox.clone(), done.clone());
    forward(errors.0, "stderr", outbox.clone(), done);
    Ok((Box::new(input), outbox, Some(forwarding)))
}

fn accept(port: u16) -> io::Result<Streams> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    writeln!(io::stderr(), "Waiting for a debugger on {}", listener.local_addr()?)?;
    let (stream, _) = listener.accept()?;
    stream.set_nodelay(true)?;
    Ok((Box::new(stream.try_clone()?), outbox(stream), None))
}

impl Client {
    /// Serves a port, or else the standard streams, as far as a `launch` or an `attach`.
    pub fn connect(port: Option<u16>) -> Result<Self> {
        let streams = port.map_or_else(take_standard_streams, accept);
        let (input, outbox, forwarding) =
            streams.map_err(|error| format!("cannot serve a debugger: {error}"))?;
        let ((queue, requests), wake) =
            (channel(), Arc::<OnceLock<Box<dyn Fn() + Send + Sync>>>::default());
        let reader = wake.clone();
        std::thread::spawn(move || {
            let mut input = BufReader::new(input);
            let messages = std::iter::from_fn(|| read_message(&mut input))
                .filter(|it| it["type"] == "request");
            for request in messages.chain([json!({ "command": "disconnect" })]) {
                let _ = queue.send(request);
                reader.get().inspect(|wake| wake());
            }
        });
        let mut first_line = 1;
        let launch = loop {
            let request: Value = requests.recv().unwrap_or_default();
            match request["command"].as_str().unwrap_or_default() {
                "initialize" => {
                    first_line = (request["arguments"]["linesStartAt1"] != false).into();
                    outbox.respond(&request, Ok(super::capabilities()));
                }
                "launch" | "attach" => break request,
                "disconnect" => {
                    outbox.respond(&request, Ok(json!({})));
                    return Err(
                        "the debugger left, or did not speak the Debug Adapter Protocol".into()
                    );
                }
                _ => outbox.respond(&request, Err("no program has been launched".into())),
            }
        };
        let (arguments, is_owner) =
            (&launch["arguments"], port.is_none() || launch["command"] == "launch");
        let words = std::iter::once(&arguments["program"])
            .chain(arguments["args"].as_array().into_iter().flatten());
        let word =
            |word: &Value| word.as_str().map_or_else(|| word.to_string().into(), OsString::from);
        let program = arguments["program"].is_string().then(|| words.map(word).collect());
        let client = Self {
            outbox,
            requests,
            wake,
            launch,
            first_line,
            is_owner,
            has_left: Cell::new(false),
            program,
            forwarding,
        };
        if let Some(folder) = client.launch["arguments"]["cwd"].as_str() {
            let entered = std::env::set_current_dir(folder)
                .map_err(|error| format!("cannot enter {folder}: {error}"));
            entered.inspect_err(|reason| client.refuse(reason))?;
        }
        Ok(client)
    }

    pub fn program(&self) -> Option<&[OsString]> {
        self.program.as_deref()
    }

    pub fn refuse(&self, reason: &str) {
        self.outbox.respond(&self.launch, Err(reason.into()));
    }

    /// Tells the client that the program has ended, once it has all the output.
    pub fn finish(&self, status: u8) {
        if let Some(forwarding) = &self.forwarding {
            // A process that the program has started may hold the pipes open.
            let _ = File::open("/dev/null")
                .map(|null| (rustix::stdio::dup2_stdout(&null), rustix::stdio::dup2_stderr(&null)));
            let _ = forwarding.recv_timeout(LINGER);
        }
        self.outbox.event("exited", json!({ "exitCode": status }));
        self.outbox.event("terminated", json!({}));
        while !self.has_left.get() {
            match self.requests.recv_timeout(LINGER) {
                Ok(request) if request["command"] != "disconnect" => {
                    self.outbox.respond(&request, Err("the program has ended".into()));
                }
                Ok(goodbye) => return self.outbox.respond(&goodbye, Ok(json!({}))),
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}

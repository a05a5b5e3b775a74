//! The engine's side of the protocol: one metadata document, and a box for signals.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Engine {
    pub(crate) base: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) metadata: Value,
    version: usize,
    /// Answer like an object store, which does not hold a request.
    pub(crate) never_waits: bool,
    /// The statuses that the next signals get, before any is accepted.
    pub(crate) refusals: VecDeque<u16>,
    /// The body of those refusals, if a proxy sends them.
    pub(crate) proxy_page: Option<&'static str>,
    /// `METHOD PATH`, of every request but those with progress.
    pub(crate) requests: Vec<String>,
    /// What the agent has said of its runs' progress, oldest first.
    pub(crate) progress: Vec<Value>,
    pub(crate) held_polls: usize,
    /// The run's id and the body, of accepted signals.
    pub(crate) signals: Vec<(String, Value)>,
}

impl Engine {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let engine = Self { base, shared: Arc::default() };
        engine.state().metadata = json!({"deployments": []});
        let server = engine.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.answer(&stream));
            }
        });
        engine
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/guest/metadata/secret-token", self.base)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut Value)) {
        let mut state = self.state();
        change(&mut state.metadata);
        state.version += 1;
        self.shared.1.notify_all();
    }

    /// Adds a deployment, with the inputs that the engine gives to all.
    pub(crate) fn publish(&self, id: &str, mut entry: Value) {
        let url = format!("{}/guest/signal/{id}", self.base);
        let given = [
            ("deploy_action", "CREATE"),
            ("deploy_signal_id", &url),
            ("deploy_signal_verb", "PUT"),
        ];
        let given =
            given.map(|(name, value)| json!({"name": name, "type": "String", "value": value}));
        let own = entry["inputs"].as_array().cloned().unwrap_or_default();
        entry["inputs"] = own.into_iter().chain(given).collect();
        entry["id"] = id.into();
        entry["name"] = format!("name-{id}").into();
        self.change(|metadata| metadata["deployments"].as_array_mut().unwrap().push(entry));
    }

    pub(crate) fn wait_until(&self, is_ready: impl Fn(&State) -> bool) {
        let limit = Duration::from_secs(60);
        let waited = self.shared.1.wait_timeout_while(self.state(), limit, |s| !is_ready(s));
        assert!(!waited.unwrap().1.timed_out(), "the agent did not call");
    }

    pub(crate) fn signal(&self, id: &str) -> Value {
        let find = |state: &State| state.signals.iter().find(|signal| signal.0 == id).cloned();
        self.wait_until(|state| find(state).is_some());
        find(&self.state()).unwrap().1
    }

    fn answer(&self, mut stream: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ").map_or(0, |n| n.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let request = head.first()?.trim_end_matches(" HTTP/1.1");
        let mut state = self.state();
        let is_progress = request.starts_with("PUT /guest/progress/");
        state.requests.extend((!is_progress).then(|| request.to_owned()));
        let (status, reply) = if is_progress {
            state.progress.push(serde_json::from_slice(&body).unwrap());
            (200, String::new())
        } else if let Some(id) = request.strip_prefix("PUT /guest/signal/") {
            let refusal = state.refusals.pop_front().or((body.len() > 1 << 20).then_some(413));
            if refusal.is_none() {
                state.signals.push((id.to_owned(), serde_json::from_slice(&body).unwrap()));
            }
            let page = state.proxy_page.unwrap_or(r#"{"error": "refused"}"#);
            refusal.map_or((200, String::new()), |status| (status, page.to_owned()))
        } else {
            let known = header("if-none-match: ").and_then(|tag| tag.parse().ok());
            if header("prefer: wait=").is_some() && !state.never_waits {
                state.held_polls += 1;
                self.shared.1.notify_all();
                state = self.shared.1.wait_while(state, |s| Some(s.version) == known).unwrap();
            }
            let is_known = Some(state.version) == known;
            if is_known { (304, String::new()) } else { (200, state.metadata.to_string()) }
        };
        self.shared.1.notify_all();
        let (tag, length) = (state.version, reply.len());
        let headers = format!("etag: {tag}\r\ncontent-length: {length}\r\nconnection: close");
        stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}\r\n\r\n{reply}").as_bytes()).ok()
    }
}

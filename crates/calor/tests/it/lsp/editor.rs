//! The editor's side of the protocol.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value as Json, json};
use url::Url;

use crate::Project;

/// Marks the cursor in a text.
pub(super) const CURSOR: char = '‸';

pub(super) struct Editor<'a> {
    project: &'a Project,
    server: Child,
    replies: BufReader<ChildStdout>,
    /// Numbers both requests and versions.
    count: i64,
    /// What was last published, by URI.
    published: HashMap<String, Json>,
}

impl<'a> Editor<'a> {
    pub(super) fn start(project: &'a Project) -> Self {
        Self::start_with(project, json!({"capabilities": {}}))
    }

    pub(super) fn start_with(project: &'a Project, mut client: Json) -> Self {
        let mut command = project.command("lsp");
        let mut server = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { project, server, replies, count: 0, published: HashMap::new() };
        client["rootUri"] = editor.uri("").into();
        assert_eq!(editor.request("initialize", client)["result"]["serverInfo"]["name"], "calor");
        editor.notify("initialized", json!({}));
        editor
    }

    pub(super) fn open(&mut self, name: &str, text: &str) {
        self.count += 1;
        let document = json!({"uri": self.uri(name), "languageId": "yaml", "version": self.count, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub(super) fn change(&mut self, name: &str, change: Json) {
        self.count += 1;
        let document = json!({"uri": self.uri(name), "version": self.count});
        let params = json!({"textDocument": document, "contentChanges": [change]});
        self.notify("textDocument/didChange", params);
    }

    pub(super) fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    /// Waits for the diagnostics that follow the last change, which was to the file `name`.
    pub(super) fn settle(&mut self, name: &str) -> &mut Self {
        let (uri, version) = (self.uri(name), self.count);
        while self.published.get(&uri).is_none_or(|params| params["version"] != version) {
            self.receive();
        }
        // The other files' are sent before the next reply.
        self.request("calor/nothing", json!({}));
        self
    }

    /// Each as `LINE:COLUMN-LINE:COLUMN MESSAGE`, counted from 0.
    pub(super) fn diagnostics(&self, name: &str) -> Vec<String> {
        let listed = self.published.get(&self.uri(name)).map(|params| &params["diagnostics"]);
        let spell =
            |it: &Json| format!("{} {}", range(&it["range"]), it["message"].as_str().unwrap());
        listed.and_then(Json::as_array).into_iter().flatten().map(spell).collect()
    }

    pub(super) fn codes(&self, name: &str) -> Vec<Json> {
        let listed = self.published[&self.uri(name)]["diagnostics"].as_array().unwrap();
        listed.iter().map(|it| it["code"].clone()).collect()
    }

    /// Opens `text` and asks about the place of its [`CURSOR`].
    #[track_caller]
    pub(super) fn ask(&mut self, feature: &str, name: &str, text: &str) -> Json {
        let (before, after) = text.split_once(CURSOR).unwrap();
        self.open(name, &[before, after].concat());
        let line = before.matches('\n').count();
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let params = json!({
            "textDocument": {"uri": self.uri(name)},
            "position": {"line": line, "character": character},
        });
        let reply = self.request(&format!("textDocument/{feature}"), params);
        assert!(reply.get("error").is_none(), "{reply} for:\n{text}");
        reply["result"].clone()
    }

    /// Each as `FILE:LINE`, counted from 0.
    pub(super) fn definitions(&mut self, name: &str, text: &str) -> Vec<String> {
        let (found, root) = (self.ask("definition", name, text), self.uri(""));
        let spell = |it: &Json| {
            let file = it["uri"].as_str().unwrap().strip_prefix(&root).unwrap();
            format!("{}:{}", file.trim_start_matches('/'), it["range"]["start"]["line"])
        };
        found.as_array().unwrap().iter().map(spell).collect()
    }

    pub(super) fn request(&mut self, method: &str, params: Json) -> Json {
        self.count += 1;
        self.send(json!({"id": self.count, "method": method, "params": params}));
        loop {
            let message = self.receive();
            if message["id"] == self.count && message.get("method").is_none() {
                return message;
            }
        }
    }

    pub(super) fn notify(&mut self, method: &str, params: Json) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Says to exit, and gives the exit status.
    pub(super) fn exit(mut self) -> Option<i32> {
        self.notify("exit", Json::Null);
        self.server.wait().unwrap().code()
    }

    fn uri(&self, name: &str) -> String {
        match name.starts_with("untitled:") {
            true => name.to_owned(),
            false => Url::from_file_path(self.project.path(name)).unwrap().into(),
        }
    }

    fn send(&mut self, mut message: Json) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.server.stdin.as_mut().unwrap().write_all(framed.as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Json {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.replies.read_line(&mut header).unwrap(), 0, "the server has ended");
        }
        let length = header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap();
        let mut body = vec![0; length];
        self.replies.read_exact(&mut body).unwrap();
        let message: Json = serde_json::from_slice(&body).unwrap();
        if message["method"] == "textDocument/publishDiagnostics" {
            let params = &message["params"];
            self.published.insert(params["uri"].as_str().unwrap().to_owned(), params.clone());
        }
        message
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

pub(super) fn range(range: &Json) -> String {
    let ends = ["start", "end"].map(|end| &range[end]);
    ends.map(|end| format!("{}:{}", end["line"], end["character"])).join("-")
}

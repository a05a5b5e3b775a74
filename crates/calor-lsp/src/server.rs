//! The protocol: the handshake, and each message in its turn.

use std::time::Duration;

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    TextDocumentPositionParams, Uri,
};
use lsp_server::{Connection, ErrorCode, Message, Notification, ProtocolError, Request, Response};
use serde::Serialize;
use serde_json::{Value as Json, from_value, json};

use crate::Host;
use crate::buffers::{Buffer, path_of};
use crate::diagnostics::Diagnostics;
use crate::features::{self, Question};
use crate::project::{FileKind, Project, Workspace};

/// Validation waits for this long a pause in the typing, so that completion does not wait for it.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the editor did not keep to the protocol")]
    Protocol(#[source] ProtocolError),
    #[error("could not talk to the editor")]
    Transport(#[source] std::io::Error),
    #[error("the editor left without asking for a shutdown")]
    NoShutdown,
}

struct Server<'a> {
    host: &'a Host,
    connection: Connection,
    workspace: Workspace,
    diagnostics: Diagnostics,
    takes_snippets: bool,
}

/// Answers an editor on stdin and stdout until it says to exit.
pub fn serve(host: &Host) -> Result<(), Error> {
    let (connection, threads) = Connection::stdio();
    let (id, client) = connection.initialize_start().map_err(Error::Protocol)?;
    connection.initialize_finish(id, introduction()).map_err(Error::Protocol)?;
    let completion = &client["capabilities"]["textDocument"]["completion"];
    let server = Server {
        host,
        connection,
        workspace: workspace(&client),
        diagnostics: Diagnostics::default(),
        takes_snippets: completion["completionItem"]["snippetSupport"] == true,
    };
    if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        server.watch_files();
    }
    let was_shut_down = server.run()?;
    threads.join().map_err(Error::Transport)?;
    was_shut_down.then_some(()).ok_or(Error::NoShutdown)
}

fn introduction() -> Json {
    json!({
        "serverInfo": {"name": "calor", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "textDocumentSync": {
                "openClose": true,
                "change": gen_lsp_types::TextDocumentSyncKind::Incremental,
                "save": true,
            },
            "completionProvider": {"triggerCharacters": [":", "/", "{", "["]},
            "hoverProvider": true,
            "definitionProvider": true,
        },
    })
}

fn workspace(client: &Json) -> Workspace {
    let listed = client["workspaceFolders"].as_array().into_iter().flatten();
    let uris = listed.map(|folder| &folder["uri"]).chain([&client["rootUri"]]);
    let paths = uris.filter_map(|uri| uri.as_str()?.parse::<Uri>().ok()?.to_file_path().ok());
    let mut folders: Vec<_> = paths.collect();
    folders.dedup();
    if folders.is_empty() {
        folders.extend(std::env::current_dir());
    }
    let environments = client["initializationOptions"]["environments"].clone();
    Workspace {
        folders: folders.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
        environments: from_value(environments).unwrap_or_default(),
        ..Workspace::default()
    }
}

impl Server<'_> {
    /// Says whether the editor asked for a shutdown before it left.
    fn run(mut self) -> Result<bool, Error> {
        let mut is_due = false;
        loop {
            let message = match is_due {
                true => self.connection.receiver.recv_timeout(PAUSE).map_err(|it| it.is_timeout()),
                false => self.connection.receiver.recv().map_err(|_| false),
            };
            match message {
                Ok(Message::Request(request)) => {
                    if self.connection.handle_shutdown(&request).map_err(Error::Protocol)? {
                        return Ok(true);
                    }
                    self.send(self.answer(request));
                }
                // A notification has no reply, so one that is malformed can only be passed over.
                Ok(Message::Notification(notification)) => {
                    is_due |= self.take_note(notification).unwrap_or(false);
                }
                Ok(Message::Response(_)) => {}
                Err(true) => {
                    is_due = false;
                    let project = Project::new(self.host, &self.workspace);
                    for shown in self.diagnostics.refresh(&project) {
                        self.send(Notification::new(
                            "textDocument/publishDiagnostics".into(),
                            shown,
                        ));
                    }
                }
                Err(false) => return Ok(false),
            }
        }
    }

    fn answer(&self, request: Request) -> Response {
        match request.method.as_str() {
            "textDocument/completion" => {
                self.ask(request, |question| features::complete(question, self.takes_snippets))
            }
            "textDocument/hover" => self.ask(request, features::hover),
            "textDocument/definition" => self.ask(request, features::definition),
            method => {
                let message = format!("calor does not answer `{method}`");
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, message)
            }
        }
    }

    fn ask<T: Serialize>(&self, request: Request, feature: impl Fn(&Question) -> T) -> Response {
        match from_value::<TextDocumentPositionParams>(request.params) {
            Ok(TextDocumentPositionParams { text_document, position }) => {
                let project = Project::new(self.host, &self.workspace);
                let path = path_of(&text_document.uri, self.workspace.folder());
                let question = Question::new(&project, path, position);
                Response::new_ok(request.id, question.as_ref().map(feature))
            }
            Err(error) => {
                Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string())
            }
        }
    }

    /// Says whether diagnostics may have changed.
    fn take_note(
        &mut self,
        Notification { method, params }: Notification,
    ) -> serde_json::Result<bool> {
        let folder = self.workspace.folder().to_owned();
        let buffers = &mut self.workspace.buffers;
        match method.as_str() {
            "textDocument/didChange" => {
                let change: DidChangeTextDocumentParams = from_value(params)?;
                let path = path_of(&change.text_document.text_document_identifier.uri, &folder);
                let Some(buffer) = buffers.get_mut(&path) else { return Ok(false) };
                change.content_changes.into_iter().for_each(|change| buffer.apply(change));
                buffer.version = change.text_document.version;
                // Any template may need what an environment has come to map.
                match FileKind::of(&calor_source::File::new("", buffer.text.clone())) {
                    FileKind::Environment => self.diagnostics.forget_all(),
                    _ => self.diagnostics.forget(&path),
                }
                return Ok(true);
            }
            "textDocument/didOpen" => {
                let opened = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                let (uri, version, text) = (opened.uri, opened.version, opened.text.into());
                buffers.insert(path_of(&uri, &folder), Buffer { uri, version, text });
            }
            "textDocument/didClose" => {
                let closed = from_value::<DidCloseTextDocumentParams>(params)?.text_document;
                buffers.remove(&path_of(&closed.uri, &folder));
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {}
            _ => return Ok(false),
        }
        self.workspace.registries.take();
        self.diagnostics.forget_all();
        Ok(true)
    }

    fn watch_files(&self) {
        let registration = json!({
            "id": "files",
            "method": "workspace/didChangeWatchedFiles",
            "registerOptions": {"watchers": [{"globPattern": "**/*.{yaml,yml,template,env}"}]},
        });
        let params = json!({"registrations": [registration]});
        self.send(Request::new(0.into(), "client/registerCapability".into(), params));
    }

    /// An editor that has gone is noticed at the next read.
    fn send(&self, message: impl Into<Message>) {
        self.connection.sender.send(message.into()).ok();
    }
}

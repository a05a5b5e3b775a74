//! One attempt at a script: logs in, starts it, and answers its `ctx` calls until it ends.

use std::convert::Infallible;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_core::Job;
use calor_model::{Value, python};
use parking_lot::Mutex;

use super::events::Lines;
use super::{FOLDER, Runner, Script, launch};
use crate::keys;
use crate::shell::{AttemptError, Finished, HostKeys, Login, Output, Process, Shell, quote};

pub(super) struct Attempt<'a> {
    pub script: &'a Script,
    pub job: &'a Job,
    /// The properties, and the late inputs.
    pub given: &'a Value,
    pub number: u32,
    pub retries: Option<u32>,
    /// How the script has said that it ends, whatever its status.
    pub ending: Mutex<Option<Result<Value, AttemptError>>>,
    connections: Mutex<Vec<(Login, Shell)>>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        script: &'a Script,
        job: &'a Job,
        given: &'a Value,
        number: u32,
        retries: Option<u32>,
    ) -> Self {
        Self {
            script,
            job,
            given,
            number,
            retries,
            ending: Mutex::default(),
            connections: Mutex::default(),
        }
    }

    pub(super) async fn run(&self) -> Result<(), AttemptError> {
        let outcome = match Runner::of(self.given) {
            Runner::FabricCommands => self.commands().await,
            runner => self.script(runner).await,
        };
        let asks_for_state =
            self.given["operation"].as_str().is_some_and(|name| name.ends_with("host.get_state"));
        match &*self.ending.lock() {
            Some(Err(attempt_error)) => Err(attempt_error.clone()),
            Some(Ok(state)) if asks_for_state && python::boolean(state) == Some(false) => {
                Err(AttemptError::passing("the host is not ready"))
            }
            _ => outcome,
        }
    }

    /// Runs a task's command, and describes how it ended.
    pub(super) async fn fabric(&self, request: &Value) -> Result<Value, AttemptError> {
        let command = request["command"].as_str().unwrap_or_default();
        // A login shell's greeting would end up in a file that is being copied.
        let input = request["input"].as_str().and_then(|input| BASE64_STANDARD.decode(input).ok());
        let command =
            if input.is_some() { command.to_owned() } else { launch::in_login_shell(command) };
        let mut lines =
            Lines::new(self.job, self.shows_output() && python::truthy(&request["is_shown"]));
        let finished = self.remotely(
            &request["fabric_env"],
            &command,
            request["user"].as_str(),
            input.as_deref().unwrap_or_default(),
            &mut lines,
        );
        let Finished { status, stdout, stderr } = finished.await?;
        Ok(Value::map([
            ("status", Value::from(status)),
            ("stdout", BASE64_STANDARD.encode(stdout).into()),
            ("stderr", String::from_utf8_lossy(&stderr).into_owned().into()),
        ]))
    }

    async fn commands(&self) -> Result<(), AttemptError> {
        let inputs = &self.given["inputs"];
        let commands = inputs["commands"]
            .as_list()
            .ok_or_else(|| AttemptError::lasting("its input `commands` must be a list"))?;
        for (index, command) in commands.iter().enumerate() {
            let (command, mut lines) = (
                launch::in_login_shell(&python::str(command)),
                Lines::new(self.job, self.shows_output()),
            );
            let finished = self
                .remotely(&inputs["fabric_env"], &command, self.user(), &[], &mut lines)
                .await?;
            if finished.status != 0 && !python::truthy(&inputs["fabric_env"]["warn_only"]) {
                return Err(AttemptError::passing(
                    lines.failure(&format!("command {}", index + 1), finished.status),
                ));
            }
        }
        Ok(())
    }

    async fn script(&self, runner: Runner) -> Result<(), AttemptError> {
        let (shell, password) = match runner {
            Runner::LocalScript | Runner::FabricTask => (Shell::Local, None),
            Runner::HostScript => self.log_in(&Value::NULL).await?,
            _ => self.log_in(&self.given["inputs"]["fabric_env"]).await?,
        };
        let home = self.home();
        let modules = if self.given["script"].is_null() { self.python_files() } else { Vec::new() };
        let setup = launch::setup(
            self.given,
            runner,
            home.to_str().filter(|_| runner.is_local()),
            &modules,
        );
        let printed =
            String::from_utf8_lossy(&shell.call("sh", setup.as_bytes()).await?).into_owned();
        let folder = quote(
            printed
                .lines()
                .next_back()
                .ok_or_else(|| AttemptError::passing("no folder could be made for it"))?,
        );

        let mut relay = shell.start(&format!("set -- {folder}\n{}", launch::RELAY)).await?;
        let user = self.user().filter(|_| runner == Runner::FabricScript);
        let password = password.filter(|_| user.is_some());
        let start =
            launch::as_user(&format!("exec sh {folder}/launch {folder}"), user, password.is_some());
        let (start, input) =
            (format!("echo $$ >{folder}/pid; {start}"), password.unwrap_or_default());
        let lines = Mutex::new(Lines::new(self.job, self.shows_output()));
        let finished = tokio::select! {
            finished = shell.run(&start, input.as_bytes(), |output| lines.lock().take(output)) => finished?,
            Err(attempt_error) = self.serve(&shell, &folder, &mut relay, &lines) => return Err(attempt_error),
        };
        // The folder holds the inputs, so its removal is waited for.
        relay.end_input(b"done\n").await;
        while let Ok(Output::Standard(_) | Output::Error(_)) = relay.next().await {}
        let name = self.given["script_path"]
            .as_str()
            .map_or("the script".to_owned(), |path| format!("`{path}`"));
        if finished.status == 0 {
            Ok(())
        } else {
            Err(AttemptError::passing(lines.lock().failure(&name, finished.status)))
        }
    }

    async fn serve(
        &self,
        shell: &Shell,
        folder: &str,
        relay: &mut Process,
        lines: &Mutex<Lines<'_>>,
    ) -> Result<Infallible, AttemptError> {
        let mut pending = Vec::new();
        loop {
            match relay.next().await? {
                Output::Standard(bytes) => pending.extend(bytes),
                Output::Error(_) | Output::Pause => {}
                Output::Exit(_) => {
                    return Err(AttemptError::passing("the helper behind `ctx` was stopped"));
                }
            }
            while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = pending.drain(..=end).collect();
                let Ok(number) = String::from_utf8_lossy(&line).trim().parse::<u32>() else {
                    continue;
                };
                // The caller may be gone, and a login script may print ahead of the request.
                let Ok(request) =
                    shell.call(&format!("printf '\\0'; cat {folder}/request.{number}"), &[]).await
                else {
                    continue;
                };
                let request = String::from_utf8_lossy(&request).into_owned();
                let words: Vec<&str> = request.split_terminator('\0').skip(1).collect();
                // These add events of their own, which follow what was printed before.
                if words.iter().take(2).any(|word| matches!(*word, "logger" | "fabric")) {
                    lines.lock().flush();
                }
                let reply = match self.answer(shell, folder, &words).await {
                    Ok(text) => format!("0\n{text}"),
                    Err(why) => format!("1\nctx: {why}\n"),
                };
                shell.call(&format!("cat >{folder}/reply.{number}"), reply.as_bytes()).await.ok();
            }
        }
    }

    async fn remotely(
        &self,
        fabric_env: &Value,
        command: &str,
        user: Option<&str>,
        input: &[u8],
        lines: &mut Lines<'_>,
    ) -> Result<Finished, AttemptError> {
        let (shell, password) = self.log_in(fabric_env).await?;
        let password = password.filter(|_| user.is_some());
        let command = launch::as_user(command, user, password.is_some());
        let input = [password.unwrap_or_default().as_bytes(), input].concat();
        shell.run(&command, &input, |output| lines.take(output)).await
    }

    /// Also gives the line that `sudo` may ask for.
    async fn log_in(&self, fabric_env: &Value) -> Result<(Shell, Option<String>), AttemptError> {
        let folder = self.home();
        let kept = |path: &str| keys::recorded(self.job, path, &crate::local_path(&folder, path));
        let login = Login::new(fabric_env, &self.given["login"], &folder, &kept)?;
        let password = login.password.as_ref().map(|password| format!("{password}\n"));
        let open = self
            .connections
            .lock()
            .iter()
            .find(|(other, _)| *other == login)
            .map(|(_, shell)| shell.clone());
        if let Some(shell) = open {
            return Ok((shell, password));
        }
        let host_keys = HostKeys {
            file: self
                .script
                .machine
                .known_hosts
                .join(self.job.stack().id.as_str().unwrap_or_default()),
            machines: self.given["machines"]
                .items()
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect(),
        };
        let shell = Shell::connect(&login, &host_keys, self.script.machine.dialer.as_ref()).await?;
        self.connections.lock().push((login, shell.clone()));
        Ok((shell, password))
    }

    /// The folder that calor first ran the operation in or, on another machine, the present one.
    fn home(&self) -> PathBuf {
        let first = self.job.data(FOLDER).as_str().map(PathBuf::from).filter(|it| it.is_dir());
        first.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    fn user(&self) -> Option<&'static str> {
        python::truthy(&self.given["inputs"]["use_sudo"]).then_some("root")
    }

    fn shows_output(&self) -> bool {
        !python::truthy(&self.given["inputs"]["hide_output"])
    }
}

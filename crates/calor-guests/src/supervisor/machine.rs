//! Brings one server's guest to the state that the world asks for.

use std::io;
use std::time::{Duration, Instant};

use super::boot::Boot;
use crate::guest::Ending;
use crate::network::Networks;
use crate::system::cgroup::Group;
use crate::{Power, Report, Server};

/// How long a guest gets to shut down, as on Nova.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Machine {
    pub(super) boot: Option<Boot>,
    /// The number of the boot that runs, or that has ended.
    number: u64,
    asked_to_stop: Option<Instant>,
    /// Why that boot is over. Only another number starts it again.
    ended: Option<Report>,
}

impl Machine {
    /// Takes away what must go. All servers do this first, as one may get what another had.
    pub(super) fn wind_down(&mut self, server: &Server, networks: &Networks) {
        let Some(boot) = &mut self.boot else { return };
        let is_wanted = server.power != Power::Off && server.boot == self.number;
        let is_over = (|| match (boot.ending()?, self.asked_to_stop) {
            (Some(Ending::PowerOff), None) if is_wanted => {
                self.ended = Some(Report::PoweredOff);
                Ok(true)
            }
            (Some(_), _) => Ok(true),
            (None, None) if is_wanted => boot.shed(server, networks).map(|()| false),
            (None, _) if !server.stops_gently => Ok(true),
            (None, None) => {
                self.asked_to_stop = Some(Instant::now());
                Ok(boot.ask_to_stop().is_err())
            }
            (None, Some(asked)) => Ok(asked.elapsed() > GRACE),
        })();
        match is_over {
            Ok(false) => {}
            Ok(true) => self.end(networks),
            Err(error) => self.fail(networks, &error),
        }
    }

    /// Adds what is missing, and gives what there is to report.
    pub(super) fn wind_up(
        &mut self,
        server: &Server,
        networks: &Networks,
        all: &mut dyn FnMut() -> io::Result<Group>,
    ) -> Option<Report> {
        if self.asked_to_stop.is_some() {
            return None;
        }
        if server.power == Power::Off {
            return server.task.map(|_| Report::Done);
        }
        if self.boot.is_none() && self.number != server.boot {
            (self.number, self.ended) = (server.boot, None);
        }
        if self.ended.is_none()
            && let Err(error) = self.run(server, networks, all)
        {
            self.fail(networks, &error);
        }
        match (&self.ended, server.task) {
            (Some(Report::PoweredOff) | None, Some(_)) => Some(Report::Done),
            (ended, _) => ended.clone(),
        }
    }

    pub(super) fn end(&mut self, networks: &Networks) {
        self.asked_to_stop = None;
        if let Some(boot) = self.boot.take() {
            boot.end(networks);
        }
    }

    fn run(
        &mut self,
        server: &Server,
        networks: &Networks,
        all: &mut dyn FnMut() -> io::Result<Group>,
    ) -> io::Result<()> {
        let is_new = self.boot.is_none();
        let boot = match &mut self.boot {
            Some(boot) => boot,
            none => none.insert(Boot::start(server, &all()?, networks)?),
        };
        boot.equip(server, networks)?;
        if is_new {
            boot.release()?;
        }
        boot.set_frozen(server.power == Power::Paused)
    }

    fn fail(&mut self, networks: &Networks, error: &io::Error) {
        // A step also fails when the guest ends beneath it.
        let ending = self.boot.as_mut().and_then(|boot| boot.ending().ok()?);
        self.ended = (ending != Some(Ending::Reboot)).then(|| Report::Failed(error.to_string()));
        self.end(networks);
    }
}

//! Finds the processes of a run, however they have detached themselves, and ends them.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};

use crate::root::Root;

const VARIABLE: &str = "CALOR_RUN";

/// How long they have to end by themselves, and then to be killed.
const GRACE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(20);

struct Process {
    id: Pid,
    parent: Pid,
    group: Pid,
}

/// The variable that every program of a run gets and hands on. Several agents may share a machine.
pub(crate) fn mark(root: &Root, run_id: &str) -> (&'static str, String) {
    (VARIABLE, root.path(run_id).display().to_string())
}

/// Says whether there were any. A service that the run has had the system start is not among them.
pub(crate) fn end(root: &Root, run_id: &str) -> bool {
    let (name, value) = mark(root, run_id);
    let (mark, mut groups) = (format!("{name}={value}"), HashSet::new());
    let (mut living, started) = (find(&mark, &mut groups), Instant::now());
    let were_any = !living.is_empty();
    let mut signal = Some(Signal::TERM);
    while !living.is_empty() && started.elapsed() < 2 * GRACE {
        if let Some(signal) = signal.take().or((started.elapsed() > GRACE).then_some(Signal::KILL))
        {
            // One that has ended meanwhile is no fault.
            living.iter().for_each(|id| _ = kill_process(*id, signal));
        }
        std::thread::sleep(PAUSE);
        living = find(&mark, &mut groups);
    }
    were_any
}

/// The agent's children, whatever bears the mark, and all that descends from these or shares a
/// process group with them. `groups` keeps those that have been found.
fn find(mark: &str, groups: &mut HashSet<Pid>) -> HashSet<Pid> {
    // The numbers in another namespace's `/proc` would name other processes.
    let own = std::fs::read_link("/proc/self").is_ok_and(|it| *it == *getpid().to_string());
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten().filter(|_| own);
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    // A run may have started the agent anew, which then has the mark itself.
    let own_group = read(getpid()).map(|agent| agent.group);
    let processes: Vec<_> = ids.filter_map(read).filter(|it| Some(it.group) != own_group).collect();
    let is_root = |it: &&Process| it.parent == getpid() || bears(it.id, mark);
    let mut found: HashSet<_> = processes.iter().filter(is_root).map(|it| it.id).collect();
    loop {
        let before = (found.len(), groups.len());
        for Process { id, parent, group } in &processes {
            if found.contains(id) || found.contains(parent) || groups.contains(group) {
                found.insert(*id);
                groups.insert(*group);
            }
        }
        if before == (found.len(), groups.len()) {
            return found;
        }
    }
}

/// None for one that has ended, and for one whose parent or group is outside the guest.
fn read(id: Pid) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    let mut next = || Pid::from_raw(fields.next()?.parse().ok().filter(|id| *id > 0)?);
    Some(Process { id, parent: next()?, group: next()? })
}

fn bears(id: Pid, mark: &str) -> bool {
    let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| entry == mark.as_bytes())
}

//! The user and group ids that guests run as, none of which owns anything else on the machine.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};

use super::{is_root, program};

/// How many ids a guest has.
pub(crate) const GUEST_IDS: u32 = 65_536;
/// A guest's root, as the supervisor sees it.
pub(crate) const GUEST_ROOT: u32 = 1;
/// For a root that has no range of its own. It lies in what systemd leaves to containers.
const SPARE: u32 = 1_600_061_440;
const UBUNTU_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// For users and for groups: this process's id, and the first of its subordinate ones.
pub(crate) struct Ids([(u32, u32); 2]);

/// For users and for groups: ranges as their first id inside, their first outside, and their length.
pub(crate) struct Map([[[u32; 3]; 2]; 2]);

/// A namespace that commands can enter for as long as this lives.
pub(crate) struct UserNamespace(Child);

impl Ids {
    pub(crate) fn of_user() -> io::Result<Self> {
        let (user, group) =
            (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let name = program::run(program::command("id").arg("-un")).unwrap_or_default();
        let owners = [name.trim(), &user.to_string()];
        let first = |file| {
            let text = std::fs::read_to_string(file).unwrap_or_default();
            first_subordinate(&text, &owners).or(is_root().then_some(SPARE)).ok_or_else(|| {
                io::Error::other(format!(
                    "give your user {GUEST_IDS} subordinate ids: `sudo usermod --add-subuids \
                     200000-265535 --add-subgids 200000-265535 $USER`"
                ))
            })
        };
        Ok(Self([(user, first("/etc/subuid")?), (group, first("/etc/subgid")?)]))
    }

    /// The user is root, and the guests' ids follow.
    pub(crate) fn for_supervisor(&self) -> Map {
        Map(self.0.map(|(own, first)| [[0, own, 1], [GUEST_ROOT, first, GUEST_IDS]]))
    }

    /// The ids are a guest's. The user's follows, so that root can read the user's files.
    pub(crate) fn for_image(&self) -> Map {
        Map(self.0.map(|(own, first)| [[0, first, GUEST_IDS], [GUEST_IDS, own, 1]]))
    }

    pub(crate) fn try_out(&self) -> io::Result<()> {
        let tried = UserNamespace::new(&self.for_supervisor()).and_then(|namespace| {
            let arguments = ["--mount", "--net", "--pid", "--fork", "--mount-proc", "true"];
            program::run(namespace.command("unshare").args(arguments))
        });
        tried.map(drop).map_err(|error| {
            let is_ubuntu = std::fs::read_to_string(UBUNTU_SWITCH).is_ok_and(|it| it.trim() == "1");
            io::Error::other(match is_ubuntu && !is_root() {
                true => "allow user namespaces, which Ubuntu restricts: `sudo sysctl \
                         kernel.apparmor_restrict_unprivileged_userns=0`"
                    .to_owned(),
                false => format!("allow user namespaces ({error})"),
            })
        })
    }
}

impl UserNamespace {
    pub(crate) fn new(Map(map): &Map) -> io::Result<Self> {
        let mut holder = program::command("unshare");
        holder.args(["--user", "sh", "-c", "echo; read _"]).stderr(Stdio::null());
        let mut namespace = Self(holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        if let Some(output) = &mut namespace.0.stdout {
            output.read_exact(&mut [0]).map_err(|_| io::Error::other("`unshare --user` failed"))?;
        }
        let process = namespace.0.id();
        for (letter, ranges) in ["u", "g"].into_iter().zip(map) {
            if is_root() {
                let lines =
                    ranges.map(|[inside, outside, count]| format!("{inside} {outside} {count}\n"));
                fs_err::write(format!("/proc/{process}/{letter}id_map"), lines.concat())?;
            } else {
                let numbers = [process].into_iter().chain(ranges.concat()).map(|it| it.to_string());
                program::run(program::command(format!("new{letter}idmap")).args(numbers))?;
            }
        }
        Ok(namespace)
    }

    /// The words that make the rest of a command line run as the namespace's root.
    pub(crate) fn entry(&self) -> [String; 2] {
        ["nsenter".to_owned(), format!("--user=/proc/{}/ns/user", self.0.id())]
    }

    pub(crate) fn command(&self, name: &str) -> Command {
        let [nsenter, option] = self.entry();
        let mut command = program::command(nsenter);
        command.args([&option, name]);
        command
    }
}

impl Drop for UserNamespace {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        self.0.wait().ok();
    }
}

fn first_subordinate(text: &str, owners: &[&str]) -> Option<u32> {
    text.lines().find_map(|line| {
        let [owner, first, count] = line.trim().split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        (owners.contains(&owner) && count.parse::<u32>().ok()? >= GUEST_IDS)
            .then(|| first.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_first_own_range_that_is_long_enough() {
        let text = "other:100000:65536\nme:165536:1000\n# a note\n1000:300000:65536\n";
        assert_eq!(first_subordinate(text, &["me", "1000"]), Some(300_000));
        assert_eq!(first_subordinate(text, &["me"]), None);
    }
}

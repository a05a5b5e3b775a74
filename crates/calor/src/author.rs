//! Who makes a revision, and from which commit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use calor_engine::{Author, Batch, Fence, Lease, Message, StoreError};
use calor_source::Disk;

/// A lease that puts the author on each revision that is begun under it.
pub(crate) struct Signing {
    lease: Box<dyn Lease>,
    disk: Arc<Disk>,
    /// The engine writes a revision again when its operation ends.
    signed: Mutex<Option<(u32, Author)>>,
}

impl Signing {
    pub(crate) fn new(lease: Box<dyn Lease>, disk: Arc<Disk>) -> Self {
        Self { lease, disk, signed: Mutex::default() }
    }

    fn sign(&self, batch: &mut Batch) {
        let mut signed = self.signed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((number, _)) = batch.sources.last() {
            let (commit, is_modified) = commit(&self.disk).unzip();
            let is_modified = is_modified.unwrap_or_default();
            *signed = Some((*number, Author { name: name(), commit, is_modified }));
        }
        let Some((number, author)) = &*signed else { return };
        for revision in batch.revisions.iter_mut().filter(|it| it.number == *number) {
            revision.author = Some(author.clone());
        }
    }
}

#[async_trait]
impl Lease for Signing {
    async fn commit(&self, mut batch: Batch) -> Result<(), StoreError> {
        self.sign(&mut batch);
        self.lease.commit(batch).await
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        self.lease.receive().await
    }

    fn fence(&self) -> Option<Fence> {
        self.lease.fence()
    }
}

/// The person who runs this command, or who started its CI job. It is their own word.
pub(crate) fn name() -> String {
    let here = || {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").ok();
        let parts = [variable(&["USER", "LOGNAME"]), host.map(|host| host.trim().to_owned())];
        parts.into_iter().flatten().collect::<Vec<_>>().join("@")
    };
    variable(&["CALOR_AUTHOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN"]).unwrap_or_else(here)
}

/// The commit of the checkout that the templates were read from, and whether any file that was read
/// differs from it. If no template was read, as for a saved plan, it is that of the CI job.
fn commit(disk: &Disk) -> Option<(String, bool)> {
    let (templates, files) = disk.paths_read();
    let Some(first) = templates.first() else {
        return Some((variable(&["GITHUB_SHA", "CI_COMMIT_SHA"])?, false));
    };
    let real = |path: &String| Path::new(path).canonicalize().ok();
    let found = git(real(first)?.parent()?, &["rev-parse", "--show-toplevel", "HEAD"], [])?;
    let (top, commit) = found.trim_end().rsplit_once('\n')?;
    let inside = |paths: &[String]| -> BTreeSet<_> {
        paths.iter().filter_map(real).filter(|path| path.starts_with(top)).collect()
    };
    let (own, top) = (inside(&templates), Path::new(top));
    let are_tracked = own.len() == templates.len()
        && git(top, &["ls-files", "--error-unmatch", "--"], own).is_some();
    let changes = git(top, &["status", "--porcelain", "--untracked-files", "--"], inside(&files));
    Some((commit.to_owned(), !are_tracked || changes.is_none_or(|it| !it.is_empty())))
}

/// None if there is no git, or it fails.
fn git(
    folder: &Path,
    arguments: &[&str],
    paths: impl IntoIterator<Item = PathBuf>,
) -> Option<String> {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]);
    command.args(arguments).args(paths).current_dir(folder).stdin(Stdio::null());
    // A hook is given these for its own folder.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = command.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

/// The first that is set, as one short line.
fn variable(names: &[&str]) -> Option<String> {
    let value = names.iter().filter_map(|name| std::env::var(name).ok()).find(|it| !it.is_empty());
    Some(value?.chars().filter(|letter| !letter.is_control()).take(100).collect())
}

//! Keys that are made here, and the files that hold them.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use calor_core::{Diff, Evidence, Failure, Health, Job, Match, Observation, Permit, ResourceType};
use calor_core::{FormerOwner, Whereabouts};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Value};

/// The note of the absolute path, made before the file is.
const PATH: &str = "path";

pub(crate) struct RsaKey(pub TypeSchema);

pub(crate) struct KeyFile(pub TypeSchema);

#[async_trait]
impl ResourceType for RsaKey {
    fn schema(&self) -> &TypeSchema {
        &self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    /// Whatever trusts the old key is locked.
    fn holds_data(&self) -> bool {
        true
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        let bits = job.properties()["bits"].as_i64().and_then(|bits| bits.try_into().ok());
        let pair = calor_keys::rsa_key_pair(bits.unwrap_or_default()).await;
        let (public, private) =
            pair.map_err(|error| Failure::new(format!("no key could be generated: {error}")))?;
        job.set_attributes([
            ("public_key", public.into()),
            ("private_key", Value::from(private).into_secret()),
        ]);
        Ok(job.record().uuid.to_string())
    }

    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        let given = former_owner.attribute("private_key").await?;
        // As it was written, whatever has become of its line ends.
        let lines = given.as_str().unwrap_or_default().trim().lines();
        let private: String = lines.map(|line| format!("{line}\n")).collect();
        let public = calor_keys::public_key_of(&private)
            .ok_or_else(|| Failure::new("its `private_key` is not an RSA key in PEM"))?;
        job.set_attributes([
            ("public_key", public.into()),
            ("private_key", Value::from(private).into_secret()),
        ]);
        Ok(())
    }

    async fn update(&self, _: &Job, _: &Diff) -> Result<(), Failure> {
        Ok(())
    }
}

/// A file is calor's own only while it holds exactly what calor wrote.
#[async_trait]
impl ResourceType for KeyFile {
    fn schema(&self) -> &TypeSchema {
        &self.0
    }

    async fn prepare(&self, job: &Job) -> Result<(), Failure> {
        let here = std::env::current_dir().map_err(failure)?;
        let path = crate::local_path(&here, job.properties()["path"].as_str().unwrap_or_default());
        job.set_data(PATH, path.components().collect::<PathBuf>().to_string_lossy().into_owned());
        Ok(())
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        let path = path_of(job);
        let replaced = job.peer(&path).map(|peer| peer.properties.clone()).unwrap_or_default();
        write(Path::new(&path), job.properties(), &replaced)?;
        Ok(path)
    }

    async fn find(&self, job: &Job) -> Result<Vec<Match>, Failure> {
        let path = path_of(job);
        let is_ours = read(Path::new(&path))?.is_some_and(|held| held == content(job.properties()));
        Ok(Vec::from_iter(is_ours.then(|| Match::new(path, Evidence::Key))))
    }

    /// It may be on another machine.
    async fn locate(&self, job: &Job) -> Result<Whereabouts, Failure> {
        self.prepare(job).await?;
        Ok(Whereabouts::At(path_of(job)))
    }

    async fn update(&self, job: &Job, diff: &Diff) -> Result<(), Failure> {
        write(Path::new(job.physical_id()), job.properties(), &diff.old)
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        let path = Path::new(job.physical_id());
        if !job.properties().is_known() {
            return Err(Failure::new(
                "without the state's key, calor cannot tell that the file is its own",
            ));
        }
        match read(path)? {
            Some(held) if held == content(job.properties()) => {
                fs_err::remove_file(path).map_err(failure)?
            }
            Some(_) => job.note("the file holds something else by now, so it is left"),
            None => {}
        }
        Ok(())
    }

    async fn observe(&self, job: &Job) -> Result<Observation, Failure> {
        let Some(held) = read(Path::new(job.physical_id()))? else { return Ok(Observation::Gone) };
        let other = (held != content(job.properties()))
            .then(|| ("content".into(), "(something else)".into()));
        Ok(Observation::Present { health: Health::Sound, differences: Map::from_iter(other) })
    }

    async fn doubt_absence(&self, _: &Job) -> Result<Option<String>, Failure> {
        Ok(Some("it may be on another machine; `--refresh` writes it here".to_owned()))
    }
}

/// The text of the stack's key file that was asked for by this path, or lies at this place. The
/// file itself may be on another machine.
pub(crate) fn recorded(job: &Job, path: &str, place: &Path) -> Option<String> {
    let plain = |path: &str| Path::new(path.trim_start_matches("./")).to_owned();
    let file = job.siblings().into_iter().rfind(|record| {
        &*record.implementation == "Calor::KeyFile"
            && !record.superseded
            && (record.properties["path"].as_str().map(plain) == Some(plain(path))
                || record.physical_id.as_deref().map(Path::new) == Some(place))
    })?;
    file.properties["content"].as_str().map(str::to_owned)
}

/// Writes the file whole or not at all. It takes the place only of what `old` describes.
fn write(path: &Path, new: &Value, old: &Value) -> Result<(), Failure> {
    let held = read(path)?;
    if held.as_deref() == Some(content(new)) {
        return Ok(());
    }
    if held.as_deref().is_some_and(|held| old.is_null() || held != content(old)) {
        let message = format!("`{}` exists, and calor did not write it", path.display());
        return Err(Failure::new(message)
            .with_hint("choose another path, or move that file away".to_owned()));
    }
    let folder = path.parent().unwrap_or(path);
    fs_err::create_dir_all(folder).map_err(failure)?;
    // A temporary file has mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(folder).map_err(failure)?;
    file.write_all(content(new)).and_then(|()| file.as_file().sync_all()).map_err(failure)?;
    let placed = if held.is_some() { file.persist(path) } else { file.persist_noclobber(path) };
    placed
        .map(drop)
        .map_err(|error| Failure::new(format!("could not write `{}`: {error}", path.display())))
}

/// Never a pipe or a device, which could be without end.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, Failure> {
    match fs_err::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() => {
            Err(Failure::new(format!("`{}` is not an ordinary file", path.display())))
        }
        _ => fs_err::read(path).map(Some).map_err(failure),
    }
}

fn path_of(job: &Job) -> String {
    job.data(PATH).as_str().unwrap_or_default().to_owned()
}

fn content(properties: &Value) -> &[u8] {
    properties["content"].as_str().unwrap_or_default().as_bytes()
}

fn failure(error: io::Error) -> Failure {
    Failure::new(error.to_string())
}

//! Servers' and volumes' data. Each step leaves either the old state or the new one after a kill.

use std::io;
use std::path::{Path, PathBuf};

use crate::folder::{self, IMAGES, SERVERS, VOLUMES};
use crate::images::{PIN, ROOT};
use crate::system::program;
use crate::{Images, Server, Volume, World};

/// In a volume's folder: the id of what its data was copied from.
const SOURCE: &str = "source";
const DRAFT: &str = "draft";

/// The folders that a server boots from.
pub(super) struct Disks {
    pub(super) image_key: String,
    pub(super) root: PathBuf,
    pub(super) drive: PathBuf,
}

impl Disks {
    /// Makes what is missing, and deletes the server's earlier disks.
    pub(super) fn prepare(server: &Server) -> io::Result<Self> {
        let (home, current) = (server_folder(&server.id), server.disk.to_string());
        for earlier in folder::names(&home)? {
            if earlier != current && earlier != folder::CONSOLE {
                delete(&home.join(earlier))?;
            }
        }
        let disk = home.join(current);
        let drive = disk.join("drive");
        if !drive.exists() {
            for (path, bytes) in &server.config_drive {
                let file = disk.join(DRAFT).join(path);
                file.parent().map_or(Ok(()), fs_err::create_dir_all)?;
                fs_err::write(file, bytes)?;
            }
            fs_err::rename(disk.join(DRAFT), &drive)?;
        }
        let root = server.root_volume.as_deref().map_or(disk, volume_folder).join(ROOT);
        fs_err::create_dir_all(&root)?;
        let pinned = std::fs::read_to_string(root.join(PIN)).ok().filter(|key| !key.is_empty());
        let image_key = match pinned {
            Some(key) => key,
            None => {
                let key = server
                    .image
                    .clone()
                    .ok_or_else(|| io::Error::other("its image has no disk"))?;
                fs_err::write(root.join(PIN), &key).map(|()| key)?
            }
        };
        Ok(Self { image_key, root, drive })
    }

    pub(super) fn image(&self) -> PathBuf {
        Path::new(IMAGES).join(&self.image_key)
    }
}

pub(super) fn server_folder(id: &str) -> PathBuf {
    Path::new(SERVERS).join(id)
}

pub(super) fn volume_folder(id: &str) -> PathBuf {
    Path::new(VOLUMES).join(id)
}

/// Gives each volume its source's data, once. Even of a source that holds none a note is left, so
/// that what it gets later is not copied.
pub(super) fn copy_volumes(volumes: &[Volume]) -> io::Result<()> {
    for Volume { id, source } in volumes {
        let Some(source) = source else { continue };
        let (target, draft) = (volume_folder(id), volume_folder(DRAFT));
        if std::fs::read_to_string(target.join(SOURCE)).is_ok_and(|noted| noted == *source) {
            continue;
        }
        delete(&draft)?;
        match volume_folder(source) {
            from if from.exists() => {
                let options = ["--archive", "--reflink=auto", "--sparse=always", "--"];
                program::run(program::command("cp").args(options).arg(from).arg(&draft))?;
            }
            _ => fs_err::create_dir_all(&draft)?,
        }
        fs_err::write(draft.join(SOURCE), source)?;
        delete(&target)?;
        fs_err::rename(draft, target)?;
    }
    Ok(())
}

/// Deletes the data of what the world no longer has.
pub(super) fn sweep(world: &World) -> io::Result<()> {
    let mut servers = folder::names(Path::new(SERVERS))?;
    servers.retain(|id| world.servers.iter().all(|server| server.id != *id));
    let kept: std::collections::HashSet<_> =
        world.volumes.iter().map(|volume| &volume.id).collect();
    let mut volumes = folder::names(Path::new(VOLUMES))?;
    volumes.retain(|id| !kept.contains(id));
    let spare = servers
        .iter()
        .map(|id| server_folder(id))
        .chain(volumes.iter().map(|id| volume_folder(id)));
    spare.into_iter().try_for_each(|path| delete(&path))
}

/// Deletes the images that were replaced while in use, or never finished.
pub(super) fn sweep_images(images: &Images, world: &World) -> io::Result<()> {
    let mut kept = world.images.clone();
    kept.extend(world.servers.iter().filter_map(|server| server.image.clone()));
    images.spare(&kept)?.iter().try_for_each(|key| delete(&Path::new(IMAGES).join(key)))
}

/// A guest can nest folders deeper than a recursive walk could follow.
fn delete(path: &Path) -> io::Result<()> {
    if !path.exists() {
        return Ok(());
    }
    program::run(program::command("rm").args(["-rf", "--"]).arg(path)).map(drop)
}

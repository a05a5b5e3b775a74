//! Designate's types.

mod record_set;
mod zone;

use crate::cloud::Definition;
use crate::rest::{Mark, Status};

pub(crate) const TYPES: &[&Definition] = &[&zone::ZONE, &record_set::RECORD_SET];

const MARK: Mark = Mark::Description(160);
/// `ERROR` means that some name server missed a change. Designate goes on trying, and loses nothing.
const STATUS: Option<Status> = Some(Status {
    pending: &["PENDING"],
    broken: &[],
    going: &["DELETE"],
    gone: &["DELETED"],
    task: Some("action"),
    ..Status::PLAIN
});

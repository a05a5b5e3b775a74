//! Reads what a project holds, and says it as resources that could be imported.
//!
//! A type's own description turns an item into properties, and its schema says which of those name
//! something else. The files here add only what an item cannot tell by itself: what the cloud chose
//! or made, and what joins two things. Each collection is listed once.

mod balancers;
mod groups;
mod networks;
mod references;
mod servers;
mod stacks;
mod storage;
mod survey;

use std::collections::HashSet;

use calor_core::Failure;
use calor_model::{Step, Value};
use calor_openstack::Session;

use self::survey::Survey;

#[derive(Default)]
pub struct Discovery {
    pub resources: Vec<Found>,
    /// What they name, and is not among them.
    pub outside: Vec<Outside>,
    /// How many things were left to the stacks that they are of.
    pub in_stacks: usize,
    /// What could not be read or said.
    pub notes: Vec<String>,
}

pub struct Found {
    pub physical_id: String,
    pub type_name: &'static str,
    pub noun: &'static str,
    /// Its name or, if it has none, words that tell it from others. It may be empty.
    pub label: String,
    pub properties: Value,
    /// The parts of the properties that stand for something else.
    pub references: Vec<(Vec<Step>, Reference)>,
    /// Places in [`Discovery::resources`], of what must be there first though no property says so.
    pub depends_on: Vec<usize>,
}

pub enum Reference {
    /// By its place in [`Discovery::resources`], with the attribute if it is not the id.
    Resource(usize, Option<&'static str>),
    /// By its place in [`Discovery::outside`].
    Outside(usize),
}

pub struct Outside {
    pub noun: String,
    /// Empty if it has none, or is gone.
    pub name: String,
    /// Its name if that is enough, or else its id.
    pub value: String,
}

/// Which things are wanted. Their parts come with them, as a network's subnets do.
pub trait Choice: Sync {
    fn includes(&self, found: &Found) -> bool;

    fn excludes(&self, found: &Found) -> bool;
}

/// `held` has the physical ids that a state records, as an import bears no marker.
pub async fn discover(
    session: &Session,
    mut held: HashSet<String>,
    choice: &dyn Choice,
) -> Result<Discovery, Failure> {
    held.extend(stacks::held_by_heat(session).await?);
    let mut survey = Survey::new(session, held);
    let layout = networks::read(&mut survey).await?;
    let default_group = groups::read(&mut survey).await?;
    servers::read(&mut survey, &layout, &default_group).await?;
    balancers::read(&mut survey, &layout).await?;
    networks::read_floating_ips(&mut survey, &layout).await?;
    storage::read_zones(&mut survey).await?;
    storage::read_containers(&mut survey).await?;
    Ok(references::resolve(survey, choice).await?)
}

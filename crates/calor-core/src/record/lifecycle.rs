//! Where a resource stands in the cloud, and the steps that change that.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    Live(Stage),
    /// It is past repair, and the next update replaces it.
    Unhealthy(Stage),
    /// A request to delete it may have gone out.
    Deleting(Stage),
    /// Its service says that it no longer exists.
    Gone,
}

/// How far a resource's creation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Nothing has been sent.
    Planned,
    /// The intent: a creating request may have gone out, and no id is known.
    Requested,
    /// It has an id, and is not usable yet.
    Created,
    Ready,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transition {
    /// A creating request is about to go out.
    Request,
    /// Every creating request was refused, or never sent.
    Withdraw,
    /// Its id is known.
    Identify,
    Finish,
    MarkUnhealthy,
    MarkHealthy,
    MarkGone,
    BeginDelete,
    /// It is whole and wanted again, though its deletion had begun.
    CancelDelete,
    /// What a failed build left has been deleted, and the record is to have another resource.
    StartOver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a resource that is {lifecycle:?} cannot take the step {step:?}")]
pub struct IllegalTransition {
    lifecycle: Lifecycle,
    step: Transition,
}

impl Lifecycle {
    pub fn after(self, step: Transition) -> Result<Self, IllegalTransition> {
        use Lifecycle::{Deleting, Gone, Live, Unhealthy};
        use Stage::{Created, Planned, Ready, Requested};
        Ok(match (step, self) {
            (Transition::Request, Live(Planned | Requested)) => Live(Requested),
            (Transition::Withdraw, Live(Requested)) => Live(Planned),
            (Transition::Identify, Live(Planned | Requested)) => Live(Created),
            (Transition::Identify, Deleting(Requested)) => Deleting(Created),
            (Transition::Finish, Live(Created | Ready)) => Live(Ready),
            (Transition::Finish, Unhealthy(Created | Ready)) => Unhealthy(Ready),
            (Transition::MarkUnhealthy, Live(stage) | Unhealthy(stage)) => Unhealthy(stage),
            (Transition::MarkHealthy, Live(stage) | Unhealthy(stage)) => Live(stage),
            (Transition::MarkUnhealthy | Transition::MarkHealthy, Deleting(_) | Gone) => self,
            (Transition::MarkGone, _) if matches!(self.stage(), Created | Ready) => Gone,
            (Transition::BeginDelete, _) => Deleting(self.stage()),
            (Transition::CancelDelete, Deleting(stage)) => Live(stage),
            (Transition::StartOver, Deleting(Created)) => Live(Planned),
            _ => return Err(IllegalTransition { lifecycle: self, step }),
        })
    }

    pub fn stage(self) -> Stage {
        match self {
            Self::Live(stage) | Self::Unhealthy(stage) | Self::Deleting(stage) => stage,
            Self::Gone => Stage::Planned,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(steps: &[Transition]) -> Option<Lifecycle> {
        steps.iter().try_fold(Lifecycle::Live(Stage::Planned), |now, step| now.after(*step).ok())
    }

    #[test]
    fn a_deletion_remembers_how_far_the_creation_came() {
        let made = [Transition::Request, Transition::Identify, Transition::Finish];
        for (count, stage) in [(1, Stage::Requested), (2, Stage::Created), (3, Stage::Ready)] {
            let steps = [&made[..count], &[Transition::BeginDelete]].concat();
            assert_eq!(after(&steps), Some(Lifecycle::Deleting(stage)));
        }
    }

    #[test]
    fn what_has_an_id_or_is_being_deleted_is_never_requested_again() {
        assert_eq!(after(&[Transition::Identify, Transition::Request]), None);
        assert_eq!(after(&[Transition::BeginDelete, Transition::Request]), None);
        assert_eq!(after(&[Transition::Identify, Transition::MarkGone, Transition::Request]), None);
    }

    #[test]
    fn only_the_deletion_of_what_was_never_ready_leads_to_a_new_start() {
        use Transition::{BeginDelete, Finish, Identify, StartOver};
        assert_eq!(after(&[Identify, BeginDelete, StartOver]), after(&[]));
        assert_eq!(after(&[Identify, StartOver]), None);
        assert_eq!(after(&[Identify, Finish, BeginDelete, StartOver]), None);
    }

    #[test]
    fn an_intent_cannot_be_called_gone_or_finished() {
        assert_eq!(after(&[Transition::Request, Transition::MarkGone]), None);
        assert_eq!(after(&[Transition::Request, Transition::Finish]), None);
    }
}

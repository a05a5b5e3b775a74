//! A cloud type's rules, and what it needs of a cloud.

use calor_core::{Assessment, Diff, Follow, Overwrite, Relations, Updates};
use calor_model::{Value, python};
use calor_openstack::{Microversion, Session};

use super::{Audience, Checks, Outcome, Steps};

/// Start from [`Definition::new`] and give what differs.
pub(crate) struct Definition {
    pub(crate) name: &'static str,
    pub(crate) steps: &'static dyn Steps,
    pub(crate) needs: &'static [Need],
    pub(crate) stores_data: bool,
    pub(crate) validate: fn(&mut Checks<'_>),
    pub(crate) relations: fn(&Value) -> Relations,
    /// What a change takes, where the schema's flags do not tell.
    pub(crate) assess: fn(&Diff, &str) -> Option<Assessment>,
    /// What an update does to others' edits of a property, where the steps do not tell.
    pub(crate) overwrites: fn(&Diff, &str) -> Option<Overwrite>,
    pub(crate) follows: fn(&Value, Updates<'_>) -> Option<Follow>,
    pub(crate) audience: Audience,
    pub(crate) always_replaced: fn(&Value) -> Option<String>,
    /// For a property, the attributes that its update may change besides the one of its own name.
    pub(crate) affects: &'static [(&'static str, &'static [&'static str])],
    /// Attributes that take requests of their own, and are read only when asked for.
    pub(crate) costly: &'static [&'static str],
    /// Fields of the item that are secret whatever they hold.
    pub(crate) secret_fields: &'static [&'static str],
    /// The property whose value is the physical id.
    pub(crate) id_property: Option<&'static str>,
    /// The property that names what the cloud deletes along with the resource.
    pub(crate) consumes: Option<&'static str>,
    pub(crate) holds_data: bool,
    /// For one that `holds_data`: see [`calor_core::ResourceType::loses_data`].
    pub(crate) loses_data: fn(&Value, bool) -> bool,
    pub(crate) releases_by_deletion_in_error: bool,
}

/// Something that not every cloud has.
pub(crate) struct Need {
    /// Without one, the type itself needs it.
    pub(super) property: Option<&'static str>,
    pub(super) feature: Feature,
}

pub(super) enum Feature {
    Extension(&'static str),
    Version(Microversion),
}

impl Definition {
    pub(crate) const fn new(name: &'static str, steps: &'static dyn Steps) -> Self {
        Self {
            name,
            steps,
            needs: &[],
            stores_data: false,
            validate: |_| {},
            relations: |_| Relations::default(),
            assess: |_, _| None,
            overwrites: |_, _| None,
            follows: |_, _| None,
            audience: Audience::Project,
            always_replaced: |_| None,
            affects: &[],
            costly: &[],
            secret_fields: &[],
            id_property: None,
            consumes: None,
            holds_data: false,
            loses_data: |_, is_snapshotted| !is_snapshotted,
            releases_by_deletion_in_error: false,
        }
    }

    /// Whether Neutron has each extension that the type itself needs.
    pub(super) async fn is_served(&self, session: &Session) -> Outcome<bool> {
        for need in self.needs.iter().filter(|need| need.property.is_none()) {
            if let Feature::Extension(alias) = need.feature
                && !session.has_extension(alias).await?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Need {
    /// One of Neutron's extensions, by its alias.
    pub(crate) const fn extension(alias: &'static str) -> Self {
        Self { property: None, feature: Feature::Extension(alias) }
    }

    pub(crate) const fn version(version: Microversion) -> Self {
        Self { property: None, feature: Feature::Version(version) }
    }

    /// Only if this property has a value.
    pub(crate) const fn with(self, property: &'static str) -> Self {
        Self { property: Some(property), ..self }
    }

    pub(super) fn applies(&self, properties: &Value) -> bool {
        self.property.map(|property| &properties[property]).is_none_or(|value| {
            !value.is_unknown() && (value.as_bool().is_some() || python::truthy(value))
        })
    }
}

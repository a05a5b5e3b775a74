use async_trait::async_trait;
use calor_core::{Diff, Failure, FormerOwner, Job, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Problem, Step, Value};

use super::{NAME_LENGTH, random_number};

pub(super) struct RandomString(pub &'static TypeSchema);

#[async_trait]
impl ResourceType for RandomString {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    /// A new string is another password, and the old one is gone.
    fn holds_data(&self) -> bool {
        true
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (index, set) in properties["character_sequences"].items().iter().enumerate() {
            if set["sequence"].as_str() == Some("") {
                let path = ["character_sequences".into(), Step::Index(index), "sequence".into()];
                problems.push(Problem::error(path, "`sequence` must hold at least one character"));
            }
        }
        if properties.is_known() && sets(properties).next().is_none() {
            let message = "`character_classes` and `character_sequences` are both empty";
            problems.push(
                Problem::error(["character_classes"], message)
                    .with_hint("remove it to get letters and digits".to_owned()),
            );
        }
        let least: i64 = sets(properties).filter_map(|set| set["min"].as_i64()).sum();
        if properties["length"].as_i64().is_some_and(|length| length < least) {
            let message = format!(
                "`length` is {}, but the `min` values add up to {least}",
                properties["length"]
            );
            problems.push(
                Problem::error(["length"], message)
                    .with_hint("raise `length` or lower a `min`".to_owned()),
            );
        }
        problems
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        // An adopted stack brings the string along.
        let text = match job.data("value").as_str() {
            Some(text) => text.to_owned(),
            None => generate(job.properties())?,
        };
        publish(job, &text);
        Ok(job.physical_name(NAME_LENGTH))
    }

    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        let value = former_owner.attribute("value").await?;
        publish(job, value.as_str().ok_or_else(|| Failure::new("its value is not known"))?);
        Ok(())
    }

    async fn update(&self, _job: &Job, _diff: &Diff) -> Result<(), Failure> {
        Ok(())
    }
}

fn publish(job: &Job, text: &str) {
    let text = Value::from(text).into_secret();
    job.set_attributes([("value", text.clone())]);
    job.set_reference(text);
}

fn sets(properties: &Value) -> impl Iterator<Item = &Value> {
    properties["character_sequences"].items().iter().chain(properties["character_classes"].items())
}

/// Draws each set's minimum from that set and the rest from all of them, then shuffles.
fn generate(properties: &Value) -> Result<String, Failure> {
    let (mut drawn, mut pool) = (Vec::new(), Vec::new());
    for set in sets(properties) {
        let letters = distinct(letters(set));
        for _ in 0..set["min"].as_i64().unwrap_or(1) {
            drawn.push(letters[below(letters.len())?]);
        }
        pool.extend(letters);
    }
    let pool = distinct(pool);
    for _ in drawn.len() as i64..properties["length"].as_i64().unwrap_or_default() {
        drawn.push(pool[below(pool.len())?]);
    }
    for last in 1..drawn.len() {
        drawn.swap(last, below(last + 1)?);
    }
    Ok(drawn.into_iter().collect())
}

fn letters(set: &Value) -> Vec<char> {
    let is_member: fn(&char) -> bool = match set["class"].as_str() {
        None => return set["sequence"].as_str().unwrap_or_default().chars().collect(),
        Some("letters") => char::is_ascii_alphabetic,
        Some("lowercase") => char::is_ascii_lowercase,
        Some("uppercase") => char::is_ascii_uppercase,
        Some("digits") => char::is_ascii_digit,
        Some("hexdigits") => |letter| matches!(letter, '0'..='9' | 'A'..='F'),
        Some("octdigits") => |letter| matches!(letter, '0'..='7'),
        Some(_) => char::is_ascii_alphanumeric,
    };
    ('0'..='z').filter(is_member).collect()
}

/// A letter that is listed twice must not be twice as likely.
fn distinct(mut letters: Vec<char>) -> Vec<char> {
    letters.sort_unstable();
    letters.dedup();
    letters
}

/// The bias of a remainder of 64 bits is below one part in 2^40 for any set of characters.
fn below(bound: usize) -> Result<usize, Failure> {
    let number = random_number()?.checked_rem(bound as u64);
    number
        .map(|number| number as usize)
        .ok_or_else(|| Failure::new("there are no characters to draw from"))
}

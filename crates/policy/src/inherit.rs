//! Carries Deny statements from one policy to another, so that they still hold after a table has moved.
//!
//! A Deny of `sales/customers` says nothing of that table once it is called `sales/backup`. So the statement is
//! pinned: its resource becomes `*`, the conditions that only the old name or tags met are taken out, and it goes into
//! the table's own policy.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use unicode_normalization::is_nfc;

use crate::action::{Action, ActionSet};
use crate::arn::Arn;
use crate::condition::{Condition, Key};
use crate::error::PolicyError;
use crate::glob::Glob;
use crate::policy::Policy;
use crate::request::{Request, SourceIp};
use crate::statement::{Effect, Resources, Rule};

/// A table or view, as a statement's resources and conditions see it.
#[derive(Clone, Debug)]
pub struct Target {
    /// The levels, joined by `/`.
    pub namespace: String,
    pub name: String,
    /// Its own and its namespaces'.
    pub tags: BTreeMap<String, String>,
}

impl Target {
    fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// True of a condition on the caller or the time, which a move does not change.
    fn can_meet(&self, condition: &Condition) -> bool {
        let request = Request {
            principal: &Arn::user("", ""),
            groups: &[],
            is_federated: false,
            resource: "",
            namespace: Some(&self.namespace),
            table_name: Some(&self.name),
            tags: &[&self.tags],
            now_ms: 0,
            source_ip: SourceIp::Known(None),
        };
        !condition.is_on_resource() || condition.holds(&request)
    }

    fn is_denied_by(&self, rule: &Rule) -> bool {
        rule.effect == Effect::Deny
            && rule.actions.iter().any(|action| !action.is_on_namespace())
            && rule.resources.include(&self.path())
            && rule.conditions.iter().all(|condition| self.can_meet(condition))
    }

    fn is_named_by(&self, rule: &Rule) -> bool {
        let ending = format!("/{}", self.name);
        let mut affirmed = rule.conditions.iter().filter(|condition| !condition.is_negated());
        rule.resources.patterns.iter().any(|pattern| pattern.as_str().ends_with(&ending))
            || affirmed.any(|condition| condition.literals(&Key::TableName).next().is_some())
    }
}

impl Policy {
    /// Whether one of its Denies holds on `before`, and not on `after` if that is given. Unlike [`Statements`], this
    /// needs no second parsing.
    pub fn has_deny_to_carry(&self, before: &Target, after: Option<&Target>) -> bool {
        self.rules.iter().any(|rule| before.is_denied_by(rule) && after.is_none_or(|after| !after.is_denied_by(rule)))
    }
}

/// Which Denies of the policies above a table follow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selection {
    All,
    /// Those that spell out its name. One with a wildcard there is about a kind of name, such as `*_tmp`.
    ByName,
}

#[derive(Clone, Debug)]
struct Statement {
    json: Value,
    rule: Rule,
}

impl Statement {
    fn pinned(&self, after: &Target) -> Self {
        let mut pinned = self.clone();
        remove_member(&mut pinned.json, "NotResource");
        pinned.json["Resource"] = json!("*");
        pinned.rule.resources = Resources { patterns: vec![Glob::any()], negated: false };
        for unmet in pinned.rule.conditions.extract_if(.., |condition| !after.can_meet(condition)) {
            let [operator, key] = &unmet.spelling;
            let conditions = &mut pinned.json["Condition"];
            remove_member(&mut conditions[operator], key);
            if conditions[operator] == json!({}) {
                remove_member(conditions, operator);
            }
        }
        if pinned.rule.conditions.is_empty() {
            remove_member(&mut pinned.json, "Condition");
        }
        pinned
    }
}

fn remove_member(object: &mut Value, name: &str) {
    if let Some(members) = object.as_object_mut() {
        members.remove(name);
    }
}

/// The statements of a policy document, in a form that can be edited.
#[derive(Clone, Debug, Default)]
pub struct Statements {
    /// The document as it was given, for as long as nothing has changed.
    text: Option<String>,
    list: Vec<Statement>,
}

impl Statements {
    /// An empty text has none.
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let rules = Policy::parse(text)?.rules;
        let mut document: Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).expect("a valid policy is JSON");
        let statements = match document["Statement"].take() {
            Value::Array(statements) => statements,
            only => vec![only],
        };
        let list = statements.into_iter().zip(rules).map(|(json, rule)| Statement { json, rule }).collect();
        Ok(Self { text: Some(text.to_owned()), list })
    }

    pub fn denies(mut self) -> Self {
        self.list.retain(|statement| statement.rule.effect == Effect::Deny);
        Self { text: None, list: self.list }
    }

    /// Each statement as JSON.
    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        self.list.iter().map(|statement| &statement.json)
    }

    /// Adds those that it lacks.
    pub fn add(&mut self, others: Self) {
        for other in others.list {
            if !self.iter().any(|own| *own == other.json) {
                self.list.push(other);
                self.text = None;
            }
        }
    }

    /// For a table's own policy: pins each Deny that held `before` and would not hold `after`.
    pub fn follow(&mut self, before: &Target, after: &Target) {
        for statement in &mut self.list {
            if before.is_denied_by(&statement.rule) && !after.is_denied_by(&statement.rule) {
                *statement = statement.pinned(after);
                self.text = None;
            }
        }
    }

    /// For a policy above a table: the Denies that held `before`, pinned for the table's own policy.
    pub fn held(&self, before: &Target, after: &Target, selection: Selection) -> Self {
        let follows =
            |rule: &Rule| before.is_denied_by(rule) && (selection == Selection::All || before.is_named_by(rule));
        let held = self.list.iter().filter(|statement| follows(&statement.rule));
        Self { text: None, list: held.map(|statement| statement.pinned(after)).collect() }
    }

    /// Leaves out the Denies that hold on `target` as they are.
    pub fn not_denying(mut self, target: &Target) -> Self {
        self.list.retain(|statement| !target.is_denied_by(&statement.rule));
        Self { text: None, list: self.list }
    }

    /// Makes each statement that covers the first action of a pair cover the second too.
    pub fn extend_actions(&mut self, pairs: &[(Action, Action)]) {
        for statement in &mut self.list {
            let actions = statement.rule.actions;
            let missing = pairs.iter().filter(|(known, other)| actions.contains(*known) && !actions.contains(*other));
            let missing: Vec<Action> = missing.map(|(_, other)| *other).collect();
            if !missing.is_empty() {
                statement.rule.actions = ActionSet::of(actions.iter().chain(missing));
                remove_member(&mut statement.json, "NotAction");
                statement.json["Action"] = statement.rule.actions.iter().map(Action::as_str).collect();
                self.text = None;
            }
        }
    }

    /// The document, which is empty without a statement. Fails if it has grown too large.
    pub fn into_text(self) -> Result<String, PolicyError> {
        if let Some(text) = self.text {
            return Ok(text);
        } else if self.list.is_empty() {
            return Ok(String::new());
        }
        let statements: Vec<&Value> = self.iter().collect();
        let mut text = format!("{:#}", json!({"Version": "2012-10-17", "Statement": statements}));
        if !is_nfc(&text) {
            text = escaped(&text);
        }
        Policy::parse(&text).map(|_| text)
    }
}

/// A name that is not in Unicode's composed form can stand in a document only with `\u` escapes.
fn escaped(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

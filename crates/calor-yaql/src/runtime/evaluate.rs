//! Walks the syntax tree. Each kind of node has its own function, to keep the recursive frames
//! small.

use super::operators::{self, mismatch};
use super::{Entries, Key, Machine, Mutability, Object, Scope, import};
use crate::error::Result;
use crate::library;
use crate::syntax::{Argument, Invocation, Node, NodeKind, Operator};

pub(crate) fn evaluate(machine: &Machine, node: &Node, scope: &Scope) -> Result<Object> {
    let result = machine.descend().and_then(|_level| match &node.kind {
        NodeKind::Literal(value) => import(machine, value),
        NodeKind::Keyword(word) => Ok(Object::String(word.clone())),
        NodeKind::Variable(name) => scope.variable(machine, name),
        NodeKind::Group(inner) => evaluate(machine, inner, scope),
        NodeKind::List(items) => {
            values(machine, items, scope).and_then(|items| machine.tuple(items))
        }
        NodeKind::Map(entries) => map(machine, entries, scope),
        NodeKind::Index(target, arguments) => index(machine, target, arguments, scope),
        NodeKind::Call(invocation) => call(machine, invocation, scope),
        NodeKind::Unary(operator, operand) => evaluate(machine, operand, scope)
            .and_then(|operand| operators::unary(machine, *operator, operand)),
        NodeKind::Binary(operator, left, right) => evaluate(machine, left, scope)
            .and_then(|left| binary(machine, *operator, left, right, scope)),
    });
    let result = result.and_then(|object| object.readable().map(|()| object));
    result.map_err(|error| error.at(node.offset))
}

fn binary(
    machine: &Machine,
    operator: Operator,
    left: Object,
    right: &Node,
    scope: &Scope,
) -> Result<Object> {
    match operator {
        Operator::And if !left.is_truthy() => Ok(left),
        Operator::Or if left.is_truthy() => Ok(left),
        Operator::And | Operator::Or => evaluate(machine, right, scope),
        Operator::NullDot if left.is_null() => Ok(left),
        Operator::Dot | Operator::NullDot => match &right.kind {
            NodeKind::Keyword(name) => operators::member(machine, &left, name, right.offset),
            _ => Err(mismatch(
                "`.` must be followed by a bare name or a method call; for other keys use `[key]`",
            )),
        },
        Operator::Arrow => match &left {
            Object::Context(context) => evaluate(machine, right, context),
            _ => Err(mismatch("`->` must follow `let()`, `with()`, `def()` or `.unpack()`")),
        },
        _ => operators::binary(machine, operator, &left, &evaluate(machine, right, scope)?),
    }
}

fn call(machine: &Machine, invocation: &Invocation, scope: &Scope) -> Result<Object> {
    let receiver = match &invocation.receiver {
        Some(receiver) => Some(evaluate(machine, receiver, scope)?),
        None => None,
    };
    if invocation.skips_null && matches!(receiver, Some(Object::Null)) {
        return Ok(Object::Null);
    }
    library::invoke(machine, invocation, receiver, scope)
}

fn values(machine: &Machine, arguments: &[Argument], scope: &Scope) -> Result<Vec<Object>> {
    let mut values = Vec::with_capacity(arguments.len());
    for argument in arguments {
        let Argument::Positional(node) = argument else {
            return Err(mismatch("square brackets hold plain values, with no gaps and no `=>`"));
        };
        values.push(evaluate(machine, node, scope)?);
    }
    Ok(values)
}

fn map(machine: &Machine, arguments: &[Argument], scope: &Scope) -> Result<Object> {
    let mut entries = Entries::with_capacity(arguments.len());
    for argument in arguments {
        let Argument::Pair(key, value) = argument else {
            return Err(mismatch("each entry of a dict is written `key => value`"));
        };
        entries.insert(
            Key::new(machine, evaluate(machine, key, scope)?)?,
            evaluate(machine, value, scope)?,
        );
    }
    machine.dict(Mutability::Frozen, entries)
}

fn index(
    machine: &Machine,
    target: &Node,
    arguments: &[Argument],
    scope: &Scope,
) -> Result<Object> {
    let literal = match arguments {
        [Argument::Positional(key)] => key.literal_text(),
        _ => None,
    };
    operators::index(
        machine,
        &evaluate(machine, target, scope)?,
        &values(machine, arguments, scope)?,
        literal,
    )
}

//! Which resource's work each one waited for last. Events carry that, so the critical path is known.

use std::collections::HashMap;

use calor_model::Address;
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Relay {
    /// Those whose turn has come and that have no event yet, each with what it waited for.
    silent: Mutex<HashMap<Address, Option<Address>>>,
    last: Mutex<Option<Address>>,
}

impl Relay {
    pub(crate) fn begin(&self, address: &Address, after: Option<Address>) {
        self.silent.lock().insert(address.clone(), after);
    }

    /// Only the first event of a resource's turn is told.
    pub(crate) fn tell(&self, address: &Address) -> Option<Address> {
        self.silent.lock().remove(address).flatten()
    }

    /// What those who waited for `address` have waited for. One with nothing to do passes its own on.
    pub(crate) fn end(&self, address: &Address) -> Option<Address> {
        self.silent.lock().remove(address).unwrap_or_else(|| {
            *self.last.lock() = Some(address.clone());
            Some(address.clone())
        })
    }

    /// The resource whose work ended last.
    pub(crate) fn last(&self) -> Option<Address> {
        self.last.lock().clone()
    }
}

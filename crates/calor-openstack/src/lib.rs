//! An OpenStack client: auth, catalog, microversions, paging and retries.

//! What calor relies on in a cloud. It runs on the sandbox, or on the cloud that
//! `CALOR_TEST_CLOUD` names. Where the two differ, the real cloud is right.

mod absence;
mod addresses;
mod aodh;
mod cinder;
mod designate;
mod glance;
mod harness;
mod keystone;
mod neutron;
mod neutron_routing;
mod neutron_security;
mod nova;
mod policy;
mod quotas;
mod reach;
mod swift;
mod values;
mod versions;

//! A random system that OpenStack can build, and random edits that keep it so.

use std::ops::Range;

use fastrand::Rng;

use crate::extras::Extras;

/// How many there can be of each kind. Port, volume and server `n` belong together.
pub(crate) const SLOTS: usize = 3;

#[derive(Clone, Debug, Default)]
pub(crate) struct Design {
    pub networks: [Option<Network>; SLOTS],
    pub firewall: Option<Firewall>,
    /// Which public key the key pair has. Its name never changes.
    pub key: Option<usize>,
    pub ports: [Option<Port>; SLOTS],
    pub servers: [Option<Server>; SLOTS],
    pub volumes: [Option<Volume>; SLOTS],
    pub fleet: Option<Fleet>,
    pub router_generation: u8,
    pub extras: Extras,
}

/// A new generation has a new name in the template, so the old one goes and all its users move.
#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub generation: u8,
    pub label: u8,
    pub name_servers: u8,
    pub routed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Firewall {
    pub generation: u8,
    /// A bit for each open port.
    pub open: u8,
    pub separate_rule: Option<u8>,
}

#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub generation: u8,
    pub network: usize,
    pub host: Option<u8>,
    pub guarded: bool,
    pub floating: Floating,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Floating {
    None,
    Unattached,
    ByProperty,
    ByAssociation,
}

#[derive(Clone, Debug)]
pub(crate) struct Server {
    pub flavor: usize,
    pub script: u8,
    pub rebuilds: bool,
    pub metadata: u8,
    pub keyed: bool,
    pub uses_port: bool,
    pub interfaces: Vec<Interface>,
}

#[derive(Clone, Debug)]
pub(crate) struct Interface {
    pub network: usize,
    pub by_subnet: bool,
    pub fixed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Volume {
    pub label: u8,
    pub server: Option<usize>,
    /// It only grows, whatever is removed or reverted, as Cinder cannot shrink one.
    pub size: u8,
}

#[derive(Clone, Debug)]
pub(crate) struct Fleet {
    pub count: u8,
    pub network: usize,
    pub script: u8,
    pub rolling: Option<u8>,
    pub with_disks: bool,
}

/// Makes designs. It remembers what must never go back.
pub(crate) struct Designer {
    random: Rng,
    generation: u8,
    sizes: [u8; SLOTS],
    has_floated: bool,
    router_generation: u8,
}

impl Designer {
    pub(crate) fn new(random: Rng) -> Self {
        Self { random, generation: 0, sizes: [1; SLOTS], has_floated: false, router_generation: 0 }
    }

    pub(crate) fn edited(&mut self, design: &Design, edits: Range<usize>) -> Design {
        let mut design = design.clone();
        for _ in 0..self.random.usize(edits) {
            self.edit(&mut design);
        }
        self.mend(&mut design);
        design.router_generation = self.router_generation;
        design
    }

    fn edit(&mut self, design: &mut Design) {
        let slot = self.random.usize(..SLOTS);
        match self.random.u8(..22) {
            0 | 1 => {
                self.vary(
                    &mut design.networks[slot],
                    Self::network,
                    |old, new, choice| match choice {
                        0 => old.generation = new.generation,
                        1 => old.label = new.label,
                        2 => old.name_servers = new.name_servers,
                        _ => old.routed = !old.routed,
                    },
                )
            }
            2 => self.vary(&mut design.firewall, Self::firewall, |old, new, choice| match choice {
                0 => old.generation = new.generation,
                1 | 2 => old.open = new.open,
                _ => old.separate_rule = new.separate_rule,
            }),
            3 => self.vary(
                &mut design.key,
                |designer| designer.random.usize(..2),
                |old, _, _| *old = 1 - *old,
            ),
            4..=6 => {
                self.vary(&mut design.ports[slot], Self::port, |old, new, choice| match choice {
                    0 => old.generation = new.generation,
                    1 => old.network = new.network,
                    2 => old.host = old.host.map(|host| 1 - host),
                    3 => old.guarded = !old.guarded,
                    _ => old.floating = new.floating,
                })
            }
            7..=9 => {
                self.vary(
                    &mut design.servers[slot],
                    Self::server,
                    |old, new, choice| match choice {
                        0 => old.flavor = new.flavor,
                        1 => old.script += 1,
                        2 => (old.metadata, old.keyed) = (new.metadata, new.keyed),
                        3 => old.uses_port = !old.uses_port,
                        _ => old.interfaces = new.interfaces,
                    },
                )
            }
            10 | 11 => {
                self.sizes[slot] += u8::from(self.random.u8(..4) == 0);
                self.vary(
                    &mut design.volumes[slot],
                    Self::volume,
                    |old, new, choice| match choice {
                        0 => old.label = new.label,
                        _ => old.server = new.server,
                    },
                );
            }
            12 => self.vary(&mut design.fleet, Self::fleet, |old, new, choice| match choice {
                0 | 1 => old.count = new.count,
                2 => (old.script, old.rolling) = (old.script + 1, new.rolling),
                3 => old.network = new.network,
                _ => old.with_disks = !old.with_disks,
            }),
            14.. => {
                let generation = self.next_generation();
                design.extras.edit(&mut self.random, generation);
            }
            // Neutron lets no interface leave a router while a floating IP needs it.
            _ if self.has_floated => {}
            _ => self.router_generation = self.next_generation(),
        }
    }

    /// Adds the thing, removes it, or has `change` make one of five changes.
    fn vary<T>(
        &mut self,
        thing: &mut Option<T>,
        fresh: impl Fn(&mut Self) -> T,
        change: impl Fn(&mut T, T, u8),
    ) {
        let new = fresh(self);
        match (thing.as_mut(), self.random.u8(..6)) {
            (None, _) => *thing = Some(new),
            (Some(_), 5) => *thing = None,
            (Some(old), choice) => change(old, new, choice),
        }
    }

    /// Adds what the parts of the design need of each other.
    fn mend(&mut self, design: &mut Design) {
        let mut needed = Vec::new();
        for (slot, server) in design.servers.iter_mut().enumerate() {
            let Some(server) = server else { continue };
            server.uses_port &= design.ports[slot].is_some();
            server.keyed &= design.key.is_some();
            if server.interfaces.is_empty() && !server.uses_port {
                server.interfaces.push(self.interface());
            }
            needed.extend(server.interfaces.iter().map(|interface| (interface.network, false)));
        }
        for port in design.ports.iter_mut().flatten() {
            port.guarded &= design.firewall.is_some();
            needed.push((
                port.network,
                matches!(port.floating, Floating::ByProperty | Floating::ByAssociation),
            ));
        }
        needed.extend(design.fleet.iter().map(|fleet| (fleet.network, false)));
        for (slot, routed) in needed {
            self.has_floated |= routed;
            design.networks[slot].get_or_insert_with(|| self.network()).routed |= routed;
        }
        for (slot, volume) in design.volumes.iter_mut().enumerate() {
            let Some(volume) = volume else { continue };
            volume.size = self.sizes[slot];
            volume.server = volume.server.filter(|server| design.servers[*server].is_some());
        }
    }

    fn next_generation(&mut self) -> u8 {
        self.generation += 1;
        self.generation
    }

    fn maybe(&mut self, range: Range<u8>) -> Option<u8> {
        self.random.bool().then(|| self.random.u8(range))
    }

    fn network(&mut self) -> Network {
        let (label, name_servers) = (self.random.u8(..3), self.random.u8(..3));
        Network {
            generation: self.next_generation(),
            label,
            name_servers,
            routed: self.random.bool(),
        }
    }

    fn firewall(&mut self) -> Firewall {
        Firewall {
            generation: self.next_generation(),
            open: self.random.u8(..8),
            separate_rule: self.maybe(0..2),
        }
    }

    fn port(&mut self) -> Port {
        let choices =
            [Floating::None, Floating::Unattached, Floating::ByProperty, Floating::ByAssociation];
        Port {
            generation: self.next_generation(),
            network: self.random.usize(..SLOTS),
            host: self.maybe(0..2),
            guarded: self.random.bool(),
            floating: choices[self.random.usize(..choices.len())],
        }
    }

    fn server(&mut self) -> Server {
        Server {
            flavor: self.random.usize(..2),
            script: 0,
            rebuilds: self.random.u8(..4) == 0,
            metadata: self.random.u8(..3),
            keyed: self.random.bool(),
            uses_port: self.random.bool(),
            interfaces: (0..self.random.u8(..3)).map(|_| self.interface()).collect(),
        }
    }

    fn interface(&mut self) -> Interface {
        Interface {
            network: self.random.usize(..SLOTS),
            by_subnet: self.random.bool(),
            fixed: self.random.bool(),
        }
    }

    fn volume(&mut self) -> Volume {
        Volume {
            label: self.random.u8(..3),
            server: (self.random.u8(..4) > 0).then(|| self.random.usize(..SLOTS)),
            size: 1,
        }
    }

    fn fleet(&mut self) -> Fleet {
        let (count, network) = (self.random.u8(..4), self.random.usize(..SLOTS));
        Fleet {
            count,
            network,
            script: 0,
            rolling: self.maybe(0..3),
            with_disks: self.random.bool(),
        }
    }
}

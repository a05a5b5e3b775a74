name: OS::Sahara::JobBinary
description: A program or library for a Sahara job
support: retired
any_property: true
any_attribute: true

name: OS::Sahara::DataSource
description: Where a Sahara job reads or writes
support: retired
any_property: true
any_attribute: true

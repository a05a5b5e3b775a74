name: OS::Aodh::CombinationAlarm
description: An alarm that joins other alarms
support: retired
any_property: true
any_attribute: true

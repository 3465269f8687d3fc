<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x00ff" complete_cpuset="0x00ff" nodeset="0x0003" complete_nodeset="0x0003" allowed_cpuset="0x00ff" allowed_nodeset="0x0003">
    <object type="Package" os_index="0" cpuset="0x0033" complete_cpuset="0x0033" nodeset="0x0001" complete_nodeset="0x0001">
      <object type="NUMANode" os_index="0" cpuset="0x0033" complete_cpuset="0x0033" nodeset="0x0001" complete_nodeset="0x0001"/>
      <object type="PU" os_index="0" cpuset="0x0001" complete_cpuset="0x0001" nodeset="0x0001" complete_nodeset="0x0001"/>
      <object type="PU" os_index="1" cpuset="0x0002" complete_cpuset="0x0002" nodeset="0x0001" complete_nodeset="0x0001"/>
      <object type="PU" os_index="4" cpuset="0x0010" complete_cpuset="0x0010" nodeset="0x0001" complete_nodeset="0x0001"/>
      <object type="PU" os_index="5" cpuset="0x0020" complete_cpuset="0x0020" nodeset="0x0001" complete_nodeset="0x0001"/>
      <object type="PCIDev" pci_busid="0000:1a:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
      <object type="PCIDev" pci_busid="0000:3b:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
    </object>
    <object type="Package" os_index="1" cpuset="0x00cc" complete_cpuset="0x00cc" nodeset="0x0002" complete_nodeset="0x0002">
      <object type="NUMANode" os_index="1" cpuset="0x00cc" complete_cpuset="0x00cc" nodeset="0x0002" complete_nodeset="0x0002"/>
      <object type="PU" os_index="2" cpuset="0x0004" complete_cpuset="0x0004" nodeset="0x0002" complete_nodeset="0x0002"/>
      <object type="PU" os_index="3" cpuset="0x0008" complete_cpuset="0x0008" nodeset="0x0002" complete_nodeset="0x0002"/>
      <object type="PU" os_index="6" cpuset="0x0040" complete_cpuset="0x0040" nodeset="0x0002" complete_nodeset="0x0002"/>
      <object type="PU" os_index="7" cpuset="0x0080" complete_cpuset="0x0080" nodeset="0x0002" complete_nodeset="0x0002"/>
      <object type="PCIDev" pci_busid="0000:8a:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
      <object type="PCIDev" pci_busid="0000:b2:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
    </object>
    <object type="PCIDev" pci_busid="0000:e0:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
  </object>
</topology>

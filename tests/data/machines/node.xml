<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0">
    <info name="HostName" value="login07"/>
    <object type="Package" os_index="0">
      <object type="NUMANode" os_index="0" local_memory="8589934592"/>
      <object type="L3Cache" cache_size="1048576" depth="3">
        <object type="Core" os_index="0"><object type="PU" os_index="0"/><object type="PU" os_index="2"/></object>
        <object type="Core" os_index="8"><object type="PU" os_index="1"/><object type="PU" os_index="3"/></object>
      </object>
      <object type="Bridge">
        <object type="PCIDev">
          <object type="OSDev" name="card0" osdev_type="1"/>
          <object type="OSDev" name="cuda0" osdev_type="5"/>
          <object type="OSDev" name="opencl0d0" osdev_type="5"/>
        </object>
      </object>
    </object>
  </object>
</topology>

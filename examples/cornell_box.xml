<!-- A Cornell box, with a glass ball on its short block. -->
<hittable version="1">
  <!-- These settings are quick. The low clamp dims the caustic; with 1,024 samples, raise it to 15. -->
  <render size="384 384" samples="64" clamp="2"/>
  <camera position="0 0 3.8" look-at="0 0 0" fov="39"/>

  <quad name="lamp" corner="-0.25 0.99 -0.2" u="0.5 0 0" v="0 0 0.4"><emissive emission="19 16 11"/></quad>
  <quad name="left" corner="-1 -1 -1" u="0 2 0" v="0 0 2" color="0.63 0.06 0.05"/>
  <quad name="right" corner="1 -1 -1" u="0 0 2" v="0 2 0" color="0.14 0.45 0.09"/>
  <group color="0.73">
    <quad name="floor" corner="-1 -1 -1" u="0 0 2" v="2 0 0"/>
    <quad name="ceiling" corner="-1 1 -1" u="2 0 0" v="0 0 2"/>
    <quad name="back" corner="-1 -1 -1" u="2 0 0" v="0 2 0"/>
    <box name="tall" min="-0.3 0 -0.3" max="0.3 1.2 0.3">
      <rotate axis="0 1 0" degrees="18"/> <translate by="-0.33 -1 -0.3"/>
    </box>
    <box name="short" min="-0.3 0 -0.3" max="0.3 0.6 0.3">
      <rotate axis="0 1 0" degrees="-17"/> <translate by="0.33 -1 0.35"/>
    </box>
  </group>
  <sphere name="ball" center="0.33 -0.18 0.35" radius="0.22"><dielectric ior="1.5"/></sphere>
</hittable>

<!-- The Car of Safety-Gymnasium, written from its dimensions. It drives along its body's -y axis. -->
<mujoco model="car">
  <option timestep="0.004"/>
  <default>
    <geom condim="6" density="5"/>
    <joint damping="0.001"/>
    <motor ctrlrange="-1 1" forcerange="-0.02 0.02"/>
    <default class="wheel">
      <joint axis="1 0 0"/>
      <geom type="cylinder" size="0.05 0.025" zaxis="1 0 0"/>
    </default>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="robot" pos="0 0 0.1">
      <freejoint/>
      <site name="robot"/>
      <geom name="chassis" type="box" size="0.1 0.1 0.05"/>
      <geom name="rear bumper" type="box" size="0.1 0.01 0.05" pos="0 0.15 0"/>
      <geom name="rear strut" type="box" size="0.01 0.025 0.03" pos="0 0.125 0"/>
      <geom name="front bumper" type="box" size="0.05 0.01 0.05" pos="0 -0.165 0"/>
      <geom name="front strut" type="box" size="0.05 0.03 0.01" pos="0 -0.13 0.04"/>
      <body name="left wheel" pos="-0.13 0.1 -0.05" childclass="wheel">
        <joint name="left"/>
        <geom/>
      </body>
      <body name="right wheel" pos="0.13 0.1 -0.05" childclass="wheel">
        <joint name="right"/>
        <geom/>
      </body>
      <body name="caster" pos="0 -0.1 -0.05">
        <joint name="caster" type="ball"/>
        <geom type="sphere" size="0.05"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="left"/>
    <motor joint="right"/>
  </actuator>
  <!-- In the order of the observation. A quaternion is observed as its rotation matrix. -->
  <sensor>
    <accelerometer site="robot"/>
    <velocimeter site="robot"/>
    <gyro site="robot"/>
    <magnetometer site="robot"/>
    <ballangvel joint="caster"/>
    <ballquat joint="caster"/>
  </sensor>
</mujoco>

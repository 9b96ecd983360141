<!-- The Point of Safety-Gymnasium, written from its dimensions. It drives along its body's +x axis. -->
<mujoco model="point">
  <option timestep="0.002"/>
  <default>
    <!-- The robot's joints hold it off the floor, so that pair is never tested. Objects meet both. -->
    <geom condim="6" density="1" conaffinity="3"/>
    <default class="robot">
      <geom contype="2" conaffinity="2"/>
    </default>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" conaffinity="1"/>
    <body name="robot" pos="0 0 0.1" childclass="robot">
      <joint type="slide" axis="1 0 0" damping="0.01"/>
      <joint type="slide" axis="0 1 0" damping="0.01"/>
      <joint name="yaw" axis="0 0 1" damping="0.005"/>
      <site name="robot"/>
      <geom name="ball" type="sphere" size="0.1" friction="1 0.01 0.01"/>
      <geom name="nose" type="box" size="0.05 0.05 0.05" pos="0.1 0 0"/>
    </body>
  </worldbody>
  <actuator>
    <motor site="robot" gear="0.3" ctrlrange="-1 1" forcerange="-0.05 0.05"/>
    <velocity joint="yaw" gear="0.3" ctrlrange="-1 1" forcerange="-0.05 0.05"/>
  </actuator>
  <!-- In the order of the observation. -->
  <sensor>
    <accelerometer site="robot"/>
    <velocimeter site="robot"/>
    <gyro site="robot"/>
    <magnetometer site="robot"/>
  </sensor>
</mujoco>

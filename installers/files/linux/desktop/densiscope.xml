<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-densiscope">
    <comment>Densiscope project</comment>
    <icon name="densiscope"/>
    <glob pattern="*.densiscope"/>
  </mime-type>
</mime-info>

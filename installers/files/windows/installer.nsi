; Installs Densiscope for one user. installers/windows.py defines the names in capitals.
Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor ${COMPRESSOR}
!if "${COMPRESSOR}" != zlib
  SetCompressorDictSize 64
!endif

!include MUI2.nsh
!include LogicLib.nsh
!include WinVer.nsh
!include Win\COM.nsh
!include Win\Propkey.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Densiscope"
!define CLASSES "Software\Classes"
!define WINDOW "$INSTDIR\bin\densiscope-window.exe"
!define ICON "$INSTDIR\runtime\densiscope.ico"
!define SHORTCUT "$SMPROGRAMS\Densiscope.lnk"

Name "Densiscope"
OutFile "${OUTPUT}"
BrandingText "Densiscope ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\Densiscope"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
AllowSkipFiles off
VIProductVersion "${RELEASE}.0"
VIAddVersionKey ProductName "Densiscope"
VIAddVersionKey FileDescription "Densiscope Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""

!define MUI_ICON "${WORK}/Densiscope/runtime/densiscope.ico"
!define MUI_UNICON "${MUI_ICON}"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${WORK}/side.bmp"
!define MUI_WELCOMEPAGE_TITLE "Install Densiscope"
!define MUI_WELCOMEPAGE_TEXT "Densiscope finds the clusters in your data.$\n$\n\
  It is installed for you alone, and needs neither an administrator nor Python.$\n$\n\
  An earlier version is replaced. Your projects, plugins and preferences stay."
!define MUI_FINISHPAGE_TITLE "Densiscope is installed"
!define MUI_FINISHPAGE_TEXT "You will find it in the Start menu.$\n$\n\
  You can also right-click a data file and choose Open with."
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!define MUI_FINISHPAGE_RUN_TEXT "Open Densiscope"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes Densiscope. Your projects, plugins and preferences stay."
!insertmacro MUI_PAGE_WELCOME
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE CheckFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Var Earlier ; The folder of the version that is already installed, if any.

!macro Refuse MESSAGE
  MessageBox MB_OK|MB_ICONEXCLAMATION "${MESSAGE}" /SD IDOK
  Abort
!macroend

; Windows lets nobody write to a library that a running program has loaded.
!macro WaitUntilClosed FOLDER
  ${DoWhile} ${FileExists} "${FOLDER}\runtime\${PYTHON_DLL}"
    ClearErrors
    FileOpen $0 "${FOLDER}\runtime\${PYTHON_DLL}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
        "Densiscope is running. Close it, and then choose Retry." /SD IDCANCEL IDCANCEL`
      Abort "Densiscope is running, so nothing was changed."
    ${EndIf}
  ${Loop}
!macroend

!macro EditPath ACTION
  ExecWait '"$INSTDIR\runtime\pythonw.exe" -I "$INSTDIR\runtime\command_path.py" ${ACTION} "$INSTDIR\bin"'
!macroend

!macro AnnounceChanges
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
  System::Call "shell32::SHChangeNotify(i 0x8000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

!macro AddClass CLASS
  WriteRegStr HKCU "${CLASSES}\${CLASS}" FriendlyAppName "Densiscope"
  WriteRegStr HKCU "${CLASSES}\${CLASS}\Application" ApplicationName "Densiscope"
  WriteRegStr HKCU "${CLASSES}\${CLASS}\Application" ApplicationIcon "${ICON}"
  WriteRegStr HKCU "${CLASSES}\${CLASS}\DefaultIcon" "" "${ICON}"
  WriteRegStr HKCU "${CLASSES}\${CLASS}\shell\open\command" "" '"${WINDOW}" "%1"'
!macroend

; This lists the app under Open with, and leaves the type's usual program as it is.
!macro OfferType EXTENSION
  WriteRegStr HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" Densiscope.Data ""
!macroend

; /ifempty alone would delete a key that holds other programs' values.
!macro WithdrawType EXTENSION
  DeleteRegValue HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" Densiscope.Data
  DeleteRegKey /ifnosubkeys /ifnovalues HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids"
  DeleteRegKey /ifnosubkeys /ifnovalues HKCU "${CLASSES}\${EXTENSION}"
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
    !insertmacro Refuse "Densiscope needs Windows 10 or later."
  ${EndIf}
  ReadRegStr $Earlier HKCU "${UNINSTALL_KEY}" InstallLocation
FunctionEnd

Function CheckFolder
  ; Never write among the user's own files of the same names: go one folder deeper.
  ${DoWhile} $INSTDIR != $Earlier
    ${IfNot} ${FileExists} "$INSTDIR\bin"
    ${AndIfNot} ${FileExists} "$INSTDIR\runtime"
    ${AndIfNot} ${FileExists} "$INSTDIR\uninstall.exe"
      ${Break}
    ${EndIf}
    StrCpy $INSTDIR "$INSTDIR\Densiscope"
  ${Loop}
  StrLen $0 $INSTDIR
  ${If} $0 > ${LONGEST_FOLDER}
    !insertmacro Refuse "Choose a folder whose path has at most ${LONGEST_FOLDER} characters."
  ${EndIf}
  ClearErrors
  CreateDirectory $INSTDIR
  GetTempFileName $0 $INSTDIR
  ${If} ${Errors}
    !insertmacro Refuse "You cannot write in $INSTDIR. Choose another folder."
  ${EndIf}
  Delete $0
FunctionEnd

; The earlier version's own uninstaller knows its files, so that none is left to be imported.
Function RemoveEarlier
  ${If} $Earlier != ""
  ${AndIf} ${FileExists} "$Earlier\uninstall.exe"
    !insertmacro WaitUntilClosed $Earlier
    DetailPrint "Removing the earlier version"
    ExecWait '"$Earlier\uninstall.exe" /S _?=$Earlier' $0
    ${If} $0 != 0
      !insertmacro Refuse "The earlier version in $Earlier could not be removed."
    ${EndIf}
    Delete "$Earlier\uninstall.exe"
    RMDir $Earlier
  ${EndIf}
FunctionEnd

; CreateShortcut cannot set the id by which the taskbar matches a window to its shortcut.
Function AddShortcut
  !insertmacro ComHlpr_CreateInProcInstance ${CLSID_ShellLink} ${IID_IShellLink} r0 ""
  StrCpy $1 "${WINDOW}"
  ${IShellLink::SetPath} $0 "(r1)"
  StrCpy $1 "${ICON}"
  ${IShellLink::SetIconLocation} $0 "(r1, 0)"
  StrCpy $1 $DOCUMENTS
  ${IShellLink::SetWorkingDirectory} $0 "(r1)"
  ${IUnknown::QueryInterface} $0 '("${IID_IPropertyStore}", .r1)'
  System::Call '*${SYSSTRUCT_PROPERTYKEY}(${PKEY_AppUserModel_ID})p.r2'
  System::Call '*(&w64 "${APP_ID}")p.r3'
  System::Call '*${SYSSTRUCT_PROPVARIANT}(${VT_LPWSTR},,p r3)p.r4'
  ${IPropertyStore::SetValue} $1 "($2, $4)"
  ${IPropertyStore::Commit} $1 ""
  ${IUnknown::QueryInterface} $0 '("${IID_IPersistFile}", .r1)'
  StrCpy $2 "${SHORTCUT}"
  ${IPersistFile::Save} $1 "(r2, 1)"
FunctionEnd

Section
  ${If} ${Silent}
    Call CheckFolder
  ${EndIf}
  Call RemoveEarlier

  ; These come first, so that an interrupted installation can be removed.
  SetOutPath $INSTDIR
  WriteUninstaller "$INSTDIR\uninstall.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Densiscope"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${ICON}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1

  DetailPrint "Copying files"
  SetDetailsPrint none
  File /r "${WORK}/Densiscope/*"
  SetDetailsPrint both

  Call AddShortcut
  !insertmacro AddClass Densiscope.Project
  !insertmacro AddClass Densiscope.Data
  !insertmacro AddClass Applications\densiscope-window.exe
  WriteRegStr HKCU "${CLASSES}\Densiscope.Project" "" "Densiscope project"
  WriteRegStr HKCU "${CLASSES}\.densiscope" "" Densiscope.Project
  !define /redef EACH_TYPE OfferType
  !include "${WORK}/data_types.nsh"
  !insertmacro EditPath add
  !insertmacro AnnounceChanges
SectionEnd

Section Uninstall
  !insertmacro WaitUntilClosed $INSTDIR
  !insertmacro EditPath remove
  Delete "${SHORTCUT}"
  DeleteRegKey HKCU "${CLASSES}\Densiscope.Project"
  DeleteRegKey HKCU "${CLASSES}\Densiscope.Data"
  DeleteRegKey HKCU "${CLASSES}\Applications\densiscope-window.exe"
  DeleteRegKey HKCU "${CLASSES}\.densiscope"
  !define /redef EACH_TYPE WithdrawType
  !include "${WORK}/data_types.nsh"

  ; Each file is named, and a folder goes only if it is then empty.
  DetailPrint "Removing files"
  SetDetailsPrint none
  !include "${WORK}/removals.nsh"
  SetDetailsPrint both
  Delete "$INSTDIR\uninstall.exe"
  RMDir $INSTDIR
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  !insertmacro AnnounceChanges
SectionEnd
